import { call, signOut } from "./api.js";

const patience = 3000;

// Feed polls one call. Each runs alone, so a slow ledger does not hold up what comes from memory.
export class Feed {
  #events = new EventTarget();
  #round = 0;
  #next;
  #late;

  constructor(target, every) {
    Object.assign(this, { target, every, data: null, problem: "", heardAt: 0 });
    this.refresh();
  }

  onData(listener) {
    this.#events.addEventListener("data", () => listener(this.data));
  }

  onHealth(listener) {
    this.#events.addEventListener("health", () => listener(this));
  }

  // refresh asks at once, and drops any answer that is still on its way, as it may be from before a change.
  async refresh() {
    const round = ++this.#round;
    clearTimeout(this.#next);
    clearTimeout(this.#late);
    this.#late = setTimeout(() => this.#report(this.problem || "The gateway is slow to answer."), patience);
    const { data, error } = await call("GET", this.target).then((data) => ({ data }), (error) => ({ error }));
    if (round !== this.#round) return;
    if (error?.status === 401) return signOut();
    clearTimeout(this.#late);
    this.#next = setTimeout(() => this.refresh(), this.every);
    if (data) {
      Object.assign(this, { data, heardAt: Date.now() });
      this.#events.dispatchEvent(new Event("data"));
    }
    this.#report(error?.message ?? "");
  }

  #report(problem) {
    this.problem = problem;
    this.#events.dispatchEvent(new Event("health"));
  }
}
