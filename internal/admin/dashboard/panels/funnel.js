import { el, panel, put } from "../dom.js";
import { count, percent, t } from "../language.js";

const stages = [
  ["arrived", t("Arrived")],
  ["past_limits", t("Past limits")],
  ["past_captcha", t("Past captcha")],
  ["reached_ledger", t("At the ledger")],
  ["held", t("Got a hold")],
  ["sent", t("Sent to the shop")],
  ["placed", t("Placed")],
];

function stage([field, name]) {
  const bar = el(field === "placed" ? "i.green" : "i.blue"), figure = el("b.number", "–"), share = el("span.faint.number");
  const update = (counts) => {
    const n = counts[field];
    bar.style.width = n ? `clamp(3px, ${(100 * n) / (counts.arrived || 1)}%, 100%)` : "0";
    put(figure, count(n));
    put(share, percent(n, counts.arrived));
  };
  return [el("div.stage", el("span", name), el("div.bar", bar), figure, share), update];
}

export function funnel({ stats }) {
  const steps = stages.map(stage);
  stats.onData(({ fleet }) => steps.forEach(([, update]) => update({ ...fleet.funnel, placed: fleet.orders.placed })));
  return panel({ id: "funnel", title: t("Funnel"), feed: stats, aside: t("orders since the gateways started") }, ...steps.map(([node]) => node));
}
