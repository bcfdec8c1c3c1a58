import { Feed } from "./feed.js";

const longest = 300;
const shortest = 60;

// Traffic is the fleet's last five minutes, with one point for each second. It reads them all once, and then the newest.
export class Traffic extends Feed {
  #points = [];
  #whole = false;

  constructor() {
    super(() => `traffic?seconds=${this.#whole && Date.now() - this.heardAt < 5000 ? 10 : longest}`, 1000);
    this.onData(({ points, partial }) => {
      const from = Date.parse(points[0].at);
      const earlier = this.#points.filter((point) => Date.parse(point.at) < from);
      const joins = Date.parse(earlier.at(-1)?.at) === from - 1000;
      this.#points = [...(joins ? earlier : []), ...points].slice(-longest);
      this.#whole = !partial && (joins || points.length > shortest);
    });
  }

  // onPoints leaves out the quiet time at the start, so that a sale that has just begun fills the charts.
  onPoints(listener) {
    this.onData(() => {
      const busy = this.#points.findIndex((point) => point.requests || Object.values(point.orders).some(Boolean));
      const points = this.#points.slice(-Math.max(shortest, busy < 0 ? 0 : this.#points.length - busy + 2));
      listener(points, Date.parse(points[0].at));
    });
  }
}
