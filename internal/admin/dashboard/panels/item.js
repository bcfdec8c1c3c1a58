// An item's tile in the stock panel, and the dialog that changes its total.
import { path, session } from "../api.js";
import { change, wholeNumber } from "../change.js";
import { confirmed, openDialog } from "../dialog.js";
import { button, el, put } from "../dom.js";
import { count, phrase, sentences, t } from "../language.js";

export const parts = [
  { field: "sold", colour: "green", label: (units) => phrase("{units} sold", { units }) },
  { field: "held", colour: "amber", label: (units) => phrase("{units} held", { units }) },
  { field: "available", colour: "track", label: (units) => phrase("{units} available", { units }) },
  { field: "upcoming", colour: "blue", label: (units) => phrase("{units} upcoming", { units }), rare: true },
  { field: "set_aside", colour: "grey", label: (units) => phrase("{units} set aside", { units }), rare: true },
];

export const isSoldOut = (item) => item.available <= 0 && item.upcoming <= 0;
export const findItem = (data, sale, sku) => data?.sales.find(({ name }) => name === sale)?.items[sku];

export function stockBar() {
  const segments = parts.map(({ colour }) => el(`i.${colour}`));
  return [el("span.bar", ...segments), (item) => parts.forEach(({ field }, i) => (segments[i].style.width = `${(100 * item[field]) / (item.total || 1)}%`))];
}

function legend() {
  const figures = parts.map(() => el("b")), labels = parts.map(({ colour, label }, i) => el("span", el(`i.swatch.${colour}`), ...label(figures[i])));
  const update = (item) => parts.forEach(({ field, rare }, i) => {
    labels[i].hidden = Boolean(rare) && !item[field];
    put(figures[i], count(item[field]));
  });
  return [el("span.counts", ...labels), update];
}

export function itemTile(sales, { sale, sku }) {
  const shared = el("span.shared"), name = el("span"), code = el("small.faint.sku"), left = el("b"), leftLine = el("span", ...phrase("{units} left", { units: left })), none = el("b.none"), total = el("span.total");
  const [bar, showBar] = stockBar(), [counts, showCounts] = legend();
  const node = el("button.item", { type: "button", onclick: () => openItem(sales, sale, sku) },
    el("span.title", el("bdi", shared, name), " ", code, " ", el("small.faint.of-sale", sale)), el("span.left", leftLine, none), bar, counts, total);
  let last;
  const update = (item) => {
    if (last === (last = JSON.stringify(item))) return;
    put(shared, item.shared);
    put(name, (item.name ?? sku).slice(item.shared.length));
    put(code, item.name ? sku : "");
    put(left, count(item.available));
    put(none, item.available > 0 ? "" : item.upcoming > 0 ? t("More to come") : t("Sold out"));
    put(total, t("Total {total}", item), session.mayOperate ? "total changeable" : "total");
    leftLine.hidden = item.available <= 0;
    node.classList.toggle("out", isSoldOut(item));
    node.classList.toggle("low", item.available > 0 && item.available <= item.total / 10);
    showBar(item);
    showCounts(item);
  };
  return [node, update];
}

// A change is large if it is of ten units or more, and at least half of the total. A slipped digit always is.
const isLarge = (from, to) => Math.abs(to - from) >= Math.max(10, from / 2);

function openItem(sales, sale, sku) {
  let item = findItem(sales.data, sale, sku);
  if (!item) return;
  let seen = item.total;
  const name = item.name ?? sku;
  const [bar, showBar] = stockBar(), [counts, showCounts] = legend(), notice = el("p.notice", { role: "alert" }), effect = el("small.faint");
  const input = el("input", { ...wholeNumber, value: seen, required: true, autocomplete: "off", disabled: !session.mayOperate, ariaLabel: t("Total") });
  const save = el("button.primary", { hidden: !session.mayOperate }, t("Save")), close = button("cancel", t("Close"), () => dialog.close());
  const form = el("form", notice, el("label.field", t("Total, including units that are sold"), input, effect), el("div.actions", close, save));
  const [dialog, signal] = openDialog("item", name, el("p", t("SKU {sku} in the sale {sale}", { sku, sale })), bar, counts, form);
  const overtaken = () => (item.total === seen ? "" : t("Somebody changed the total from {seen} to {total} while this was open.", { seen, total: item.total }));
  const leftAt = (total) => item.available + total - item.total;
  const outcome = (total) => (leftAt(total) < 0 ? t("The total cannot be below {n}, because those units are taken or reserved.", { n: item.total - item.available })
    : t("This leaves {n} on sale.", { n: leftAt(total) }));
  const preview = () => {
    const total = Number(input.value), tooFew = leftAt(total) < 0;
    put(effect, input.validity.valid ? outcome(total) : "", tooFew ? "bad" : "faint");
  };
  input.oninput = preview;
  input.select();
  sales.onData((data) => {
    item = findItem(data, sale, sku) ?? item;
    showBar(item);
    showCounts(item);
    put(notice, overtaken());
    preview();
  }, signal);

  form.onsubmit = async (event) => {
    event.preventDefault();
    // from is what the operator has been shown. The gateway refuses the change if the total is another by then.
    const total = Number(input.value), from = item.total;
    if (total === from) return dialog.close();
    if (leftAt(total) < 0) return;
    const warning = sentences(overtaken(), isLarge(from, total) && t("This is a large change. Check the number."));
    const title = t("Change the total from {from} to {total}?", { from, total });
    if (warning && !(await confirmed({ title, text: sentences(t("The item is {name}.", { name }), outcome(total)), warning, verb: t("Change the total") }))) return;
    save.disabled = true;
    const describe = ({ items }) => {
      seen = total;
      return t("The total of {name} is now {total}, with {available} left.", { ...items[sku], name });
    };
    if (await change(sales, ["PATCH", path`sales/${sale}/items/${sku}`, { total, from }], describe)) dialog.close();
    save.disabled = false;
  };
}
