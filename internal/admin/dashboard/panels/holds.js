import { button, el, list, panel, put, searchField, select, table } from "../dom.js";
import { Feed } from "../feed.js";
import { moment, t } from "../language.js";
import { causeOf, states } from "../terms.js";
import { linesOf, openHold, showState, verdictButtons } from "./hold.js";

const pageSize = 25;
// The gateway stops counting here.
const mostCounted = 10_000;

export function holds({ sales }) {
  let query = {}, cursors = [], asked = false;
  const feed = new Feed(() => `holds/search?${new URLSearchParams({ ...query, cursor: cursors.at(-1) ?? "", limit: pageSize })}`, 2000);
  const [node, body] = table([t("Time"), t("Buyer"), t("Items"), t("Order id"), t("State"), ""]);
  const draw = list(body, (hold) => hold.id, (hold) => holdRow({ holds: feed, sales }, hold));
  const turnTo = (pages) => {
    [cursors, asked] = [pages, true];
    newer.disabled = older.disabled = true;
    feed.refresh();
  };
  const newer = button("newer", t("Newer"), () => turnTo(cursors.slice(0, -1))), older = button("older", t("Older"), () => turnTo([...cursors, feed.data.next]));
  const total = el("span.found", { role: "status" }), pager = el("div.actions", { hidden: true }, newer, older);
  feed.onData(({ holds, next, count: n }) => {
    draw(holds, asked);
    asked = false;
    put(node.lastChild, query.state ? t("No holds in this state match. Others may: choose “Any state”.") : query.text ? t("No holds match. A search needs the whole id.") : t("There are no holds yet."));
    put(total, n >= mostCounted ? t("{n} holds or more, newest first", { n }) : t("{n} hold|{n} holds, newest first", { n }));
    [newer.disabled, older.disabled] = [cursors.length === 0, !next];
    pager.hidden = newer.disabled && older.disabled;
  });

  const find = () => {
    query = { text: text.value.replace(/\p{Cc}/gu, " "), state: state.value };
    if (!query.text.trim()) query.text = "";
    turnTo([]);
  };
  const text = searchField(t("Buyer, order id or hold id"), () => text.value || find());
  const state = select(t("State"), { "": t("Any state"), ...Object.fromEntries(Object.entries(states).map(([value, [name]]) => [value, name])) }, find);
  const form = el("form.line.toolbar", text, state, el("button.primary", t("Find")));
  form.onsubmit = (event) => {
    event.preventDefault();
    find();
  };
  const frame = panel({ id: "holds", title: t("Holds"), feed, aside: total }, form, node, pager);
  frame.show = (view, linked) => {
    feed.run(Boolean(view));
    if (view && linked.has("state")) {
      [text.value, state.value] = ["", linked.get("state")];
      find();
    }
    if (view && matchMedia("(pointer: fine)").matches) text.select();
  };
  return frame;
}

function holdRow(feeds, hold) {
  const items = el("td.lines"), order = el("td.order"), badge = el("span"), cause = el("small.faint");
  const [buttons, showButtons] = verdictButtons(feeds);
  const update = (now) => {
    hold = now;
    put(items, linesOf(feeds.sales, hold).join("\n"));
    put(order, hold.order_id || "–", hold.order_id ? "order" : "order none");
    put(cause, causeOf(hold.cause));
    showState(badge, hold);
    showButtons(hold);
  };
  // The buyer is a button so that a keyboard can open the row.
  const buyer = el("td.buyer", el("button.open", { type: "button" }, el("bdi", hold.buyer || t("(erased)"))));
  const node = el("tr", el("td.time.faint", moment(hold.created_at)), buyer, items, order, el("td.state", badge, cause), el("td.number.verdicts", ...buttons));
  node.onclick = ({ target }) => {
    const isSelecting = !getSelection().isCollapsed && node.contains(getSelection().anchorNode);
    if (!buttons.includes(target) && !isSelecting) openHold(feeds, hold);
  };
  return [node, update];
}
