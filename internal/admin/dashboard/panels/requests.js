import { Chart, key, onInterval } from "../chart.js";
import { compact, count, el, panel, put, sum, thisGateway, words } from "../dom.js";

// From the bottom of the stack up. The last takes every outcome that no other names.
const series = [
  { name: "Won", colour: "green", outcomes: ["won", "replayed", "queued"] },
  { name: "Passed", colour: "blue", outcomes: ["passed"] },
  { name: "Sold out", colour: "violet", outcomes: ["sold_out", "not_enough_stock"] },
  { name: "Limited", colour: "amber", outcomes: ["rate_limited", "denied", "captcha_required", "waiting"] },
  { name: "Failed", colour: "red", outcomes: ["busy", "unavailable", "shop_unreachable", "outcome_unknown"] },
  { name: "Other", colour: "grey", outcomes: [] },
];

const seriesOf = (outcome) => series.find((s) => s.outcomes.includes(outcome)) ?? series.at(-1);

export function requests({ stats }) {
  const chart = new Chart({ label: "Requests a second, by outcome", series, format: compact, stacked: true });
  const keys = series.map(key), total = el("b.headline", "–");
  onInterval(stats, ({ before, now, from, to }) => {
    const rates = series.map((s, i) => {
      const own = Object.entries(now.requests).filter(([outcome]) => seriesOf(outcome) === s);
      const rate = (sum(own.map(([outcome, n]) => n - (before.requests[outcome] ?? 0))) * 1000) / (to - from);
      const [node, figure] = keys[i];
      node.title = own.map(([outcome, n]) => `${words(outcome)}: ${count(n)} in all`).join("\n");
      put(figure, count(rate));
      return rate;
    });
    put(total, count(sum(rates)));
    chart.add(from, to, rates);
  });
  const frame = { id: "requests", title: "Requests", scope: thisGateway, feed: stats, aside: el("span", total, " a second") };
  return panel(frame, el("div.keys", ...keys.map(([node]) => node)), chart.node);
}
