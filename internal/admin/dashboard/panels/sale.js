// A sale's summary, in the stock panel.
import { path } from "../api.js";
import { change } from "../change.js";
import { confirmed } from "../dialog.js";
import { action, button, el, put, sum } from "../dom.js";
import { count, duration, phrase, t } from "../language.js";
import { isSoldOut, parts, stockBar } from "./item.js";

// phase gives the badge's text and colour. It goes by the ledger's clock, as the gateway does.
function phase({ paused, retired, starts, ends, now, items }) {
  const untilStart = Date.parse(starts) - Date.parse(now), untilEnd = Date.parse(ends) - Date.parse(now);
  if (retired) return [t("Retired"), "faint"];
  if (untilEnd <= 0) return [t("Ended"), "faint"];
  if (paused) return [t("Paused"), "pink"];
  if (untilStart > 0) return [t("Starts in {time}", { time: duration(untilStart) }), "blue"];
  if (Object.values(items).every(isSoldOut)) return [t("Sold out"), "violet"];
  return [ends ? t("Open for {time} more", { time: duration(untilEnd) }) : t("Open"), "good"];
}

// rankOf puts the sales that have begun first, and those that are over last. A pause does not move a sale.
export const rankOf = ({ retired, starts, ends, now }) => (retired || Date.parse(ends) <= Date.parse(now) ? 2 : Date.parse(starts) > Date.parse(now) ? 1 : 0);

async function pause({ sales, status }, name, paused) {
  const shadowed = paused && status.data?.fleet_alarms.some(({ kind }) => kind === "shadow");
  const warning = shadowed ? t("An order route is in shadow, and a pause does not stop the orders on it.") : "";
  const question = paused
    ? { title: t("Pause {name}?", { name }), text: t("Within 2 seconds, every gateway refuses new orders."), verb: t("Pause"), warning }
    : { title: t("Resume {name}?", { name }), text: t("Within 2 seconds, every gateway takes orders again."), verb: t("Resume") };
  if (!(await confirmed(question))) return;
  change(sales, ["PATCH", path`sales/${name}`, { paused }], (sale) => {
    const result = t("The sale {name}: {state}.", { name, state: phase(sale)[0] });
    return warning ? { warning: `${result} ${warning}` } : result;
  });
}

export function saleCard(feeds, name, choose) {
  let paused;
  const badge = el("span"), title = button("name", name, () => choose(name)), toggle = action("pause", "", () => pause(feeds, name, !paused));
  const [bar, showBar] = stockBar(), [left, sold, held, out] = [el("b"), el("b"), el("b"), el("b")];
  const figures = el("div.figures", el("span.left", ...phrase("{units} left", { units: left })), el("span", ...phrase("{units} sold", { units: sold })),
    el("span", ...phrase("{units} held", { units: held })), el("span", ...phrase("{share} items sold out", { share: out })));
  const node = el("div.sale", el("div.line", el("h3", title), badge, toggle), figures, bar);
  const update = (sale) => {
    const items = Object.values(sale.items), [state, kind] = phase(sale);
    const totals = Object.fromEntries(["total", ...parts.map(({ field }) => field)].map((field) => [field, sum(items.map((item) => item[field]))]));
    paused = sale.paused;
    put(badge, state, `badge ${kind}`);
    put(toggle, paused ? t("Resume") : t("Pause"));
    put(left, count(totals.available));
    put(sold, count(totals.sold));
    put(held, count(totals.held));
    put(out, `${count(items.filter(isSoldOut).length)}/${count(items.length)}`);
    showBar(totals);
    Object.assign(title, { disabled: sale.alone, ariaPressed: sale.chosen, title: sale.alone ? "" : t("Show only this sale's items") });
    node.classList.toggle("chosen", sale.chosen);
  };
  return [node, update];
}
