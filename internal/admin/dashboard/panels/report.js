// The report on a sale, as a page that prints. It reads the journal, so it is fetched on request and not polled.
import { call, path } from "../api.js";
import { Chart, key } from "../chart.js";
import { toast } from "../dialog.js";
import { button, el, list, panel, right, sum, table } from "../dom.js";
import { Feed } from "../feed.js";
import { compact, count, exactly, fullTime, inOrder, locale, moment, percent, t } from "../language.js";
import { causeOf, reasonOf } from "../terms.js";
import { rankOf } from "./sale.js";

const mostRows = 600;
// In seconds. Each is a multiple of those before it, as in the report, so no step is split.
const stepSizes = [1, 2, 10, 30, 60, 300, 600, 1800, 3600, 21600, 86400];
const tenths = new Intl.NumberFormat(locale, { minimumFractionDigits: 1, maximumFractionDigits: 1 }).format;

export function report({ sales }) {
  const picker = el("select", { ariaLabel: t("Sale"), onchange: () => (location.hash = path`#/report?sale=${picker.value}`) });
  const feed = new Feed(() => path`sales/${picker.value}/report`), sheet = el("article.sheet");
  const download = async () => {
    try {
      const href = URL.createObjectURL(await call("GET", `${feed.target()}?format=csv`));
      el("a", { href, download: `${picker.value}-report.csv` }).click();
      setTimeout(() => URL.revokeObjectURL(href), 60_000);
    } catch (error) {
      toast(error.message, "bad");
    }
  };
  const tools = el("div.line", picker, button("refresh", t("Refresh"), () => feed.refresh()), button("csv", "CSV", download), button("primary", t("Print"), () => print()));
  const none = el("p.notice", { hidden: true }, t("The config has no sales."));
  const node = panel({ id: "report", title: t("Report"), feed, aside: tools }, none, sheet);
  feed.onData((data) => sheet.replaceChildren(...sections(data)));

  const drawNames = list(picker, ({ name }) => name, ({ name }) => [el("option", { value: name }, name), () => {}]);
  let wanted, isDue = false;
  const load = () => {
    if (!isDue || !sales.data) return;
    isDue = false;
    const all = sales.data.sales;
    drawNames(all, true);
    none.hidden = !(tools.hidden = all.length === 0);
    if (tools.hidden) return;
    // A sale that has not started has nothing to report.
    picker.value = (all.find(({ name }) => name === wanted) ?? all.find((sale) => rankOf(sale) === 0) ?? all.find((sale) => rankOf(sale) === 2) ?? all[0]).name;
    if (feed.data?.sale !== picker.value) sheet.replaceChildren();
    feed.refresh();
  };
  sales.onData(load);
  node.show = (view, query) => {
    [wanted, isDue] = [query.get("sale"), Boolean(view)];
    load();
  };
  return node;
}

function sections(r) {
  const section = (title, note, ...content) => el("section", el("h3", title, el("small.faint", note)), ...content);
  const period = [r.starts && t("Starts {time}", { time: fullTime(r.starts) }), r.ends && t("Ends {time}", { time: fullTime(r.ends) }), t("As of {time}", { time: fullTime(r.now) }),
    r.reset_at && t("Counted from the reset at {time}", { time: fullTime(r.reset_at) })];
  const returned = {};
  for (const [cause, n] of Object.values(r.items).flatMap((item) => Object.entries(item.returned_by_cause ?? {}))) returned[cause] = (returned[cause] ?? 0) + n;
  return [
    el("header", el("h2", t("Sale report: {sale}", r)), el("p.faint", period.filter(Boolean).join(" · "))),
    headlines(r),
    r.timeline.length ? section(t("Timeline"), ...timeline(r)) : "",
    el("div.pair",
      section(t("Refusals"), t("requests, by reason"), shares(r.refusals, reasonOf, t("No request was refused."))),
      section(t("Came back"), t("units, by cause"), shares(returned, causeOf, t("No units came back.")))),
    Object.keys(r.rooms).length ? section(t("Waiting rooms"), t("visitors"), rooms(r.rooms)) : "",
    section(t("Demand by item"), t("an attempt is an order that asked for the item, unless a limit, captcha or room stopped it first"), items(r)),
  ];
}

function headlines({ sold, total, attempts, returned, orders, items }) {
  const figure = (name, value, note) => el("div", el("span.faint", name), el("b", value), el("small.faint", note));
  const all = Object.values(items), out = all.filter((item) => item.sold_out_at).length;
  return el("div.headlines",
    figure(t("Units sold"), count(sold), t("of {total} ({share})", { total, share: percent(sold, total) || "–" })),
    figure(t("Attempts"), count(attempts), total ? t("{ratio} for each unit", { ratio: tenths(attempts / total) }) : ""),
    figure(t("Items sold out"), count(out), t("of {all}", { all: all.length })),
    figure(t("Orders placed"), count(orders.placed), t("{declined} declined, {unknown} unknown", orders)),
    figure(t("Came back"), count(returned), t("units that went on sale again")));
}

// spread gives a row for every step, also for the empty ones that the report leaves out. The steps grow to keep within
// mostRows, because a refund may come weeks after a sale whose steps are seconds.
function spread(points, leastSeconds, valuesOf) {
  const first = Date.parse(points[0].at), span = Date.parse(points.at(-1).at) - first;
  const seconds = stepSizes.find((size) => size >= leastSeconds && span / 1000 / size < mostRows) ?? leastSeconds * Math.ceil((span + 1) / 1000 / leastSeconds / mostRows);
  const step = 1000 * seconds, rows = Array.from({ length: Math.max(10, Math.floor(span / step) + 1) }, () => [0, 0]);
  for (const point of points) valuesOf(point).forEach((n, i) => (rows[Math.floor((Date.parse(point.at) - first) / step)][i] += n));
  return { first, seconds, rows };
}

// timeline gives a note and the charts. Each chart has a period of its own, so late payments do not squeeze the rush.
function timeline({ timeline, timeline_step_seconds }) {
  const chart = (label, series, { first, seconds, rows }) => {
    const drawn = new Chart({ label, series, format: compact });
    drawn.draw(first, 1000 * seconds, rows);
    return el("figure", el("figcaption", el("span", label), ...series.map((s) => key(s)[0])), drawn.node);
  };
  // Refusals are not a part of the attempts, because a rate limit refuses a request before its items are read.
  const busy = timeline.filter((p) => p.attempts || p.refused);
  const requests = spread(busy.length ? busy : timeline, timeline_step_seconds, (p) => [p.attempts, p.refused]);
  const units = spread(timeline, timeline_step_seconds, (p) => [p.taken - p.returned, p.sold]);
  let taken = 0, sold = 0;
  units.rows = units.rows.map((row) => [(taken += row[0]), (sold += row[1])]);
  return [t("in steps of {time}", { time: exactly(requests.seconds) }), el("div.pair",
    chart(t("Requests"), [{ name: t("Attempts"), colour: "blue" }, { name: t("Refusals"), colour: "violet", dashed: true }], requests),
    chart(t("Units so far"), [{ name: t("Held or sold"), colour: "amber" }, { name: t("Sold"), colour: "green" }], units))];
}

function bar(n, most) {
  const fill = el("i.blue");
  fill.style.width = n ? `max(2px, ${(100 * n) / most}%)` : "0";
  return el("td.share", el("span.bar", fill));
}

const number = (text) => el("td.number", text);

function shares(counts, nameOf, whenEmpty) {
  const rows = Object.entries(counts).filter(([, n]) => n).sort(([, a], [, b]) => b - a), all = sum(rows.map(([, n]) => n));
  if (!rows.length) return el("p.faint", whenEmpty);
  return el("table", el("tbody", ...rows.map(([name, n]) => el("tr", el("td.whole", nameOf(name)), bar(n, all), number(count(n)), el("td.number.faint", percent(n, all))))));
}

function rooms(all) {
  const [node, body] = table([t("Room"), ...[t("Joined"), t("Let in"), t("Bought"), t("Waiting")].map(right)]);
  body.append(...Object.entries(all).map(([name, room]) => el("tr", el("td.whole", name), ...[room.joined, room.let_in, room.bought, room.waiting].map((n) => number(count(n))))));
  return node;
}

function items(r) {
  const rows = Object.entries(r.items).sort(([skuA, a], [skuB, b]) => b.attempts - a.attempts || inOrder(skuA, skuB));
  const [node, body] = table([t("Item"), ...[t("Total"), t("Sold"), t("Attempts")].map(right), el("th.share"), ...[t("Per unit of stock"), t("Sold out at"), t("Came back")].map(right)]);
  node.classList.add("demand");
  body.remove(); // each item has a body of its own, which keeps its rows on one sheet of paper
  for (const [sku, item] of rows) {
    const why = Object.entries(item.returned_by_cause ?? {}).map(([cause, n]) => t("{cause} ({n})", { cause: causeOf(cause), n })).join(" · ");
    const name = el("td.whole", el("bdi", item.name ?? sku), " ", el("span.faint.sku", item.name ? sku : ""));
    const figures = el("tr", name, number(count(item.total)), number(count(item.sold)), number(el("b", count(item.attempts))), bar(item.attempts, rows[0][1].attempts),
      number(item.total ? tenths(item.attempts / item.total) : "–"), number(item.sold_out_at ? moment(item.sold_out_at) : "–"), number(count(item.returned)));
    node.firstChild.append(el("tbody", figures, why && el("tr.why", el("td.faint", { colSpan: 8 }, t("Came back: {causes}", { causes: why })))));
  }
  return node;
}
