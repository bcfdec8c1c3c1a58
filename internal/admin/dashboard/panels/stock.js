import { path } from "../api.js";
import { change, confirmed, editable, wholeNumber } from "../change.js";
import { action, count, duration, el, fleet, list, panel, put } from "../dom.js";

const parts = [
  { field: "sold", name: "sold", colour: "green" },
  { field: "held", name: "held", colour: "amber" },
  { field: "available", name: "available", colour: "track" },
  { field: "upcoming", name: "upcoming", colour: "blue", rare: true },
  { field: "set_aside", name: "set aside", colour: "grey", rare: true },
];

export function stock({ sales }) {
  const body = el("div.sales");
  const draw = list(body, (sale) => sale.name, (sale) => saleBlock(sales, sale.name));
  sales.onData((data) => draw(data.sales));
  return panel({ id: "stock", title: "Stock", scope: fleet, feed: sales, aside: "units" }, body, el("p.empty", "The config has no sales."));
}

function phase({ paused, retired, starts, ends }) {
  const untilStart = Date.parse(starts) - Date.now(), untilEnd = Date.parse(ends) - Date.now();
  if (retired) return ["Retired", ""];
  if (untilEnd <= 0) return ["Ended", ""];
  if (paused) return ["Paused", "warn"];
  if (untilStart > 0) return [`Starts in ${duration(untilStart)}`, ""];
  return [ends ? `Open for ${duration(untilEnd)} more` : "Open", "good"];
}

function saleBlock(feed, name) {
  let paused;
  const badge = el("span"), items = el("div");
  const toggle = action("pause", "", async () => {
    const [verb, effect] = paused ? ["Resume", "takes orders again"] : ["Pause", "refuses new orders"], body = { paused: !paused };
    if (await confirmed(`${verb} ${name}?`, `Within 2 seconds, every gateway ${effect}.`, verb)) {
      change(feed, `${verb}d ${name}.`, "PATCH", path`sales/${name}`, body);
    }
  });
  const drawItems = list(items, (item) => item.sku, (item) => itemBar(feed, name, item.sku));
  const update = (sale) => {
    paused = sale.paused;
    const [text, kind] = phase(sale);
    put(badge, text, `badge ${kind}`);
    put(toggle, paused ? "Resume" : "Pause");
    drawItems(Object.entries(sale.items).map(([sku, item]) => ({ sku, ...item })));
  };
  return [el("div.sale", el("div.line", el("h3.clip", name), badge, toggle), items), update];
}

function itemBar(feed, sale, sku) {
  const save = (text) => change(feed, `The total of ${sku} is now ${text}.`, "PATCH", path`sales/${sale}/items/${sku}`, { total: Number(text) });
  const [total, showTotal] = editable(`Total of ${sku}`, save, { ...wholeNumber, required: true });
  const left = el("span");
  const views = parts.map((part) => {
    const figure = el("b");
    return { ...part, figure, segment: el(`i.${part.colour}`), label: el("span", el(`i.swatch.${part.colour}`), figure, ` ${part.name}`) };
  });
  const update = (item) => {
    showTotal(item.total);
    if (item.available > 0) put(left, `${count(item.available)} left`, "left");
    else put(left, item.upcoming > 0 ? "More to come" : "Sold out", "left warn");
    for (const { field, rare, figure, segment, label } of views) {
      segment.style.width = `${(100 * item[field]) / (item.total || 1)}%`;
      label.hidden = rare && !item[field];
      put(figure, count(item[field]));
    }
  };
  const head = el("div.line", el("b.clip", { title: sku }, sku), left, el("span.faint.push", "Total"), total);
  return [el("div.item", head, el("div.bar", ...views.map((v) => v.segment)), el("div.counts", ...views.map((v) => v.label))), update];
}
