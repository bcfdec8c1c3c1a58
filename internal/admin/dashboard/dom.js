// Building the page. A string only ever becomes a text node or a property, never markup.
import { session } from "./api.js";
import { onLedgerClock } from "./clock.js";
import { clock, t } from "./language.js";

// el makes an element from "tag.class.class", optional properties, and children.
export function el(name, ...children) {
  const [tag, ...classes] = name.split(".");
  const node = document.createElement(tag);
  node.classList.add(...classes);
  if (children[0]?.constructor === Object) Object.assign(node, children.shift());
  node.append(...children);
  return node;
}

// put sets text only when it differs, so that a selection survives polling.
export function put(node, text, className = node.className) {
  if (node.textContent !== text) node.textContent = text;
  if (node.className !== className) node.className = className;
}

// list returns a function that draws items into parent, keeping the node of each key.
// make(item) gives the node and a function that updates it. Rows keep their places while the mouse moves over them, so
// that a click reaches the row that it was aimed at.
export function list(parent, keyOf, make) {
  let rows = new Map(), aimedUntil = 0;
  parent.addEventListener("pointermove", ({ pointerType }) => (aimedUntil = pointerType === "mouse" ? performance.now() + 2000 : 0));
  for (const done of ["pointerleave", "click"]) parent.addEventListener(done, () => (aimedUntil = 0));
  // asked is true for a change that the operator asked for, such as a search, which never waits.
  return (items, asked = false) => {
    const before = rows;
    if (asked || performance.now() > aimedUntil) {
      rows = new Map(items.map((item) => [keyOf(item), before.get(keyOf(item)) ?? make(item)]));
      for (const [key, [node]] of before) if (!rows.has(key)) node.remove();
      [...rows.values()].forEach(([node], i) => parent.children[i] === node || parent.insertBefore(node, parent.children[i] ?? null));
    }
    for (const item of items) rows.get(keyOf(item))?.[1](item);
  };
}

// right marks the heading of a column of numbers.
export const right = (text) => el("th.number", text);

// table gives a table and its body.
export function table(headings, whenEmpty = "") {
  const body = el("tbody");
  const cells = headings.map((heading) => (typeof heading === "string" ? el("th", heading) : heading));
  return [el("div.table", el("table", el("thead", el("tr", ...cells)), body), el("p.empty", whenEmpty)), body];
}

// panel frames content, and greys it when its feed fails.
export function panel({ id, title, feed, aside = "" }, ...content) {
  const stale = el("p.stale-note", { hidden: true });
  const node = el("section.panel", { id }, el("header", el("h2", title), el("div.aside", aside)), stale, el("div.content", ...content));
  feed.onHealth(({ problem, heardAt }) => {
    node.classList.toggle("stale", Boolean(problem));
    if (heardAt) node.classList.add("heard");
    stale.hidden = !problem;
    put(stale, heardAt ? t("Stale since {time}: {problem}", { time: clock(onLedgerClock(heardAt)), problem }) : t("No data: {problem}", { problem }));
  });
  return node;
}

export const button = (name, text, onclick) => el(`button.${name}`, { type: "button", onclick }, text);

// action is a button that changes something, which the read role does not see.
export const action = (name, text, onclick) => Object.assign(button(name, text, onclick), { hidden: !session.mayOperate });

export const searchField = (label, oninput) => el("input", { type: "search", placeholder: label, ariaLabel: label, autocomplete: "off", autocapitalize: "off", spellcheck: false, oninput });

export const select = (label, options, onchange) =>
  el("select", { ariaLabel: label, onchange }, ...Object.entries(options).map(([value, text]) => el("option", { value }, text)));

// matcher gives a test of whether a text has every word of a search, in any case or width.
export function matcher(search) {
  const plain = (text) => text.normalize("NFKC").toLowerCase();
  const words = plain(search).split(/\s+/).filter(Boolean);
  return (text) => words.every((word) => plain(text).includes(word));
}

export const sum = (numbers) => numbers.reduce((a, b) => a + b, 0);
