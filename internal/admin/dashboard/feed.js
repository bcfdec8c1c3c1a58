import { call, signOut } from "./api.js";
import { t } from "./language.js";

const patience = 3000;
const longestRest = 5000;

// Feed polls one call while it is running. Each runs alone, so a slow ledger does not hold up what comes from memory.
export class Feed {
  #events = new EventTarget();
  #round = 0;
  #running = false;
  #next;
  #late;

  // target gives the call's path, each time. Without every, the feed asks only when it starts or is refreshed.
  constructor(target, every) {
    Object.assign(this, { target, every, data: null, problem: "", heardAt: 0 });
  }

  // onData calls the listener with what the feed has now, and with each answer until the signal aborts.
  onData(listener, signal) {
    this.#events.addEventListener("data", () => listener(this.data), { signal });
    if (this.data) listener(this.data);
  }

  onHealth(listener) {
    this.#events.addEventListener("health", () => listener(this));
  }

  run(running) {
    if (running === this.#running) return;
    this.#running = running;
    if (running) this.refresh();
    else this.#forget();
  }

  // refresh asks at once, and drops any answer that is still on its way, as it may be from before a change.
  async refresh() {
    const round = this.#forget(), began = performance.now();
    this.#late = setTimeout(() => this.#report(this.problem || t("The gateway is slow to answer.")), patience);
    const { data, error } = await call("GET", this.target()).then((data) => ({ data }), (error) => ({ error }));
    if (round !== this.#round) return;
    if (error?.status === 401) return signOut();
    clearTimeout(this.#late);
    if (data) {
      Object.assign(this, { data, heardAt: Date.now() });
      this.#events.dispatchEvent(new Event("data"));
    }
    this.#report(error?.message ?? "");
    // A costly call, such as that for a large catalogue, is made less often.
    const rest = Math.min(longestRest, 3 * (performance.now() - began));
    if (this.#running && this.every) this.#next = setTimeout(() => this.refresh(), Math.max(this.every, rest));
  }

  #forget() {
    clearTimeout(this.#next);
    clearTimeout(this.#late);
    return ++this.#round;
  }

  #report(problem) {
    this.problem = problem;
    this.#events.dispatchEvent(new Event("health"));
  }
}
