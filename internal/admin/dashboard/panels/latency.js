import { Chart, key } from "../chart.js";
import { el, panel, sum } from "../dom.js";
import { t } from "../language.js";

const series = [
  { name: t("Forwarded"), colour: "blue", of: "forwarded", share: 0.5 },
  { name: "p99", colour: "blue", of: "forwarded", share: 0.99, dashed: true },
  { name: t("Refused"), colour: "violet", of: "refused", share: 0.5 },
  { name: "p99", colour: "violet", of: "refused", share: 0.99, dashed: true },
];

const format = (ms) => (ms >= 1000 ? `${+(ms / 1000).toPrecision(2)} s` : `${+ms.toPrecision(ms < 100 ? 2 : 3)} ms`);

// quantile interpolates within a bucket. Past the last bound it gives that bound, and without requests null.
function quantile(bounds, counts, share) {
  let rank = share * sum(counts);
  if (rank === 0) return null;
  for (const [i, upper] of bounds.entries()) {
    const lower = bounds[i - 1] ?? 0;
    if (rank <= counts[i]) return lower + ((upper - lower) * rank) / counts[i];
    rank -= counts[i];
  }
  return bounds.at(-1);
}

export function latency({ traffic }) {
  const chart = new Chart({ label: t("Latency of forwarded and refused requests"), series, format });
  const keys = series.map(key);
  traffic.onPoints((points, start) => {
    const bounds = traffic.data.bounds_ms;
    const rows = points.map((point) => series.map(({ of, share }) => quantile(bounds, point[of] ?? [], share)));
    rows.at(-1).forEach((ms, i) => {
      keys[i][1](ms === null ? "–" : ms < bounds[0] ? `< ${format(bounds[0])}` : ms >= bounds.at(-1) ? `≥ ${format(ms)}` : format(ms));
    });
    chart.draw(start, 1000, rows);
  });
  const frame = { id: "latency", title: t("Latency"), feed: traffic, aside: t("median and p99, estimated") };
  return panel(frame, el("div.keys", ...keys.map(([node]) => node)), chart.node);
}
