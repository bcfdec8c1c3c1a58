import { Chart, key } from "../chart.js";
import { el, panel, put, sum } from "../dom.js";
import { compact, count, exactly, t } from "../language.js";
import { orderOutcomes } from "../terms.js";

export function orders({ traffic }) {
  const chart = new Chart({ label: t("Orders a second, by what became of them"), series: orderOutcomes, format: compact, stacked: true });
  const keys = orderOutcomes.map(key), period = el("span");
  traffic.onPoints((points, start) => {
    const rows = points.map(({ orders }) => orderOutcomes.map(({ field }) => orders[field]));
    keys.forEach(([node, show], i) => {
      const n = sum(rows.map((row) => row[i]));
      node.title = orderOutcomes[i].title ?? "";
      show(count(n), n ? orderOutcomes[i].colour : "");
    });
    put(period, t("in the last {time}", { time: exactly(points.length) }));
    chart.draw(start, 1000, rows);
  });
  return panel({ id: "orders", title: t("Orders"), feed: traffic, aside: period }, el("div.keys", ...keys.map(([node]) => node)), chart.node);
}
