import { Chart, key } from "../chart.js";
import { el, panel, put, sum } from "../dom.js";
import { compact, count, phrase, t } from "../language.js";

// From the bottom of the stack up. The last takes every outcome that no other names. A hold is not green, because the
// shop may still decline its order.
const series = [
  { name: t("Got a hold"), colour: "cyan", outcomes: ["won", "replayed", "queued"] },
  { name: t("Passed"), colour: "blue", outcomes: ["passed"] },
  { name: t("Sold out"), colour: "violet", outcomes: ["sold_out", "not_enough_stock"] },
  { name: t("Limited"), colour: "amber", outcomes: ["rate_limited", "denied", "captcha_required", "waiting", "buyer_limit"] },
  { name: t("Failed"), colour: "red", outcomes: ["busy", "unavailable", "shop_unreachable", "outcome_unknown"] },
  { name: t("Paused"), colour: "pink", outcomes: ["paused"], rare: true },
  { name: t("Not open"), colour: "sand", outcomes: ["not_started", "ended"], rare: true },
  { name: t("Other"), colour: "grey", outcomes: [], rare: true },
];

// The figures are the mean of this many seconds.
const lately = 3;

function rowOf({ requests = {} }) {
  const row = series.map(() => 0);
  for (const [outcome, n] of Object.entries(requests)) row[series.findIndex((s) => s.outcomes.includes(outcome) || s === series.at(-1))] += n;
  return row;
}

export function requests({ traffic }) {
  const chart = new Chart({ label: t("Requests a second, by outcome"), series, format: compact, stacked: true });
  const keys = series.map(key), total = el("b.headline", "–");
  const partial = el("p.stale-note", { hidden: true }, t("The ledger cannot be read, so the charts count only this gateway."));
  traffic.onPoints((points, start) => {
    const rows = points.map(rowOf);
    const latest = series.map((_, i) => Math.ceil(sum(rows.slice(-lately).map((row) => row[i])) / lately));
    keys.forEach(([node, show], i) => {
      node.hidden = Boolean(series[i].rare) && !rows.some((row) => row[i]);
      show(count(latest[i]));
    });
    put(total, count(sum(latest)));
    partial.hidden = !traffic.data.partial;
    chart.draw(start, 1000, rows);
  });
  const frame = { id: "requests", title: t("Requests"), feed: traffic, aside: el("span", ...phrase("{rate} a second", { rate: total })) };
  return panel(frame, partial, el("div.keys", ...keys.map(([node]) => node)), chart.node);
}
