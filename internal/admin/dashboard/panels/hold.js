// One hold: the dialog with its ids and history, and the questions before it is sold or released.
import { path } from "../api.js";
import { change } from "../change.js";
import { confirmed, openDialog, toast } from "../dialog.js";
import { action, button, el, list, put } from "../dom.js";
import { Feed } from "../feed.js";
import { listed, moment, sentences, t } from "../language.js";
import { causeOf, states } from "../terms.js";
import { findItem } from "./item.js";

const stateOf = (hold) => states[hold.state][0];
const whose = (hold) => ({ buyer: hold.buyer || t("(erased)") });
export const showState = (badge, hold) => put(badge, stateOf(hold), `badge ${states[hold.state][1]}`);
export const linesOf = (sales, hold) => hold.lines.map(({ sale, sku, quantity }) => `${quantity} × ${findItem(sales.data, sale, sku)?.name ?? sku}`);

// follow polls a call while a dialog is open.
function follow(target, signal) {
  const feed = new Feed(() => target, 1000);
  feed.run(true);
  signal.addEventListener("abort", () => feed.run(false));
  return feed;
}

// A hold without units gets them back only if they are still free. Units of later waves count as free.
function lacksUnits(data, hold) {
  const free = ({ total, held, sold, set_aside }) => total - held - sold - set_aside;
  const short = ({ sale, sku, quantity }) => free(findItem(data, sale, sku) ?? {}) < quantity;
  return ["released", "oversold"].includes(hold.state) && hold.lines.some(short);
}

const sell = {
  call: "sell", verb: t("Sell"), from: ["unknown", "unpaid", "released", "oversold"], takesOrderID: true,
  title: (hold) => t("Sell the hold of {buyer}?", whose(hold)),
  effect: () => t("Do this if the shop has the order. The shop is not told."),
  warning: (hold, data) => (lacksUnits(data, hold) ? t("Its units have gone to other buyers, so it will be oversold, not sold. To sell it, raise the item's total first.") : ""),
};

const release = {
  call: "release", verb: t("Release"), from: ["queued", "unknown", "unpaid", "sold", "oversold"], danger: true,
  title: (hold) => t("Release the hold of {buyer}?", whose(hold)),
  effect: ({ state }) => (state === "oversold" ? t("It has no units, so none go back on sale.") : t("Its units go back on sale.")),
  warning: ({ state }) => {
    if (state === "queued") return t("Its order will never be sent to the shop.");
    if (state === "unknown") return t("Check the shop first. If it has this order, these units will be sold twice.");
    return t("Check the shop first, and cancel the order there. The shop is not told, and would still deliver it.");
  },
};

function describe(hold) {
  if (hold.state === "oversold") {
    return { warning: t("The hold of {buyer} is oversold, not sold: its units have gone to other buyers. Raise the item's total, or cancel the order at the shop.", whose(hold)) };
  }
  return hold.state === "sold" ? t("The hold of {buyer} is sold.", whose(hold)) : t("The hold of {buyer} is released.", whose(hold));
}

async function settle({ holds, sales }, hold, verdict) {
  const orderID = el("input", { value: hold.order_id, maxLength: 255, autocomplete: "off", autocapitalize: "off" });
  const watch = ({ warn, block, signal }) => {
    sales.onData((data) => warn(verdict.warning(hold, data)), signal);
    follow(path`holds/${hold.id}`, signal).onData((now) => {
      if (now.state !== hold.state) block(t("This hold changed while you were looking, and is now: {state}. {cause}. Cancel, and look at it again.", { state: stateOf(now), cause: causeOf(now.cause) }));
    });
  };
  const text = sentences(t("{lines}, now: {state}.", { lines: listed(linesOf(sales, hold)), state: stateOf(hold) }), verdict.effect(hold));
  const field = verdict.takesOrderID ? el("label.field", t("The shop's order id (optional)"), orderID) : "";
  if (!(await confirmed({ ...verdict, title: verdict.title(hold), warning: verdict.warning(hold, sales.data), text, field, watch }))) return;
  // With from, the gateway refuses a hold that has changed since the last poll.
  const body = { from: hold.state, ...(field && orderID.value.trim() && { order_id: orderID.value.trim() }) };
  await change(holds, ["POST", path`holds/${hold.id}/${verdict.call}`, body], describe);
}

// verdictButtons gives Sell and Release, and the function that gives them their hold.
export function verdictButtons(feeds) {
  let hold;
  const verdicts = [sell, release], buttons = verdicts.map((verdict) => action(verdict.call, verdict.verb, () => settle(feeds, hold, verdict)));
  const update = (now) => {
    hold = now;
    verdicts.forEach(({ from }, i) => (buttons[i].disabled = !from.includes(hold.state)));
  };
  return [buttons, update];
}

// The clipboard's own API is missing on a page that comes over plain HTTP, as an admin address often does.
function copyable(label) {
  const value = el("code");
  const copy = button("copy", t("Copy"), () => {
    getSelection().selectAllChildren(value);
    if (document.execCommand("copy")) toast(t("Copied {text}", { text: value.textContent }), "good");
  });
  const show = (text) => {
    put(value, text || "–");
    copy.hidden = !text;
  };
  return [[el("dt", label), el("dd.line", value, copy)], show];
}

function step(entry) {
  const badge = el("span");
  showState(badge, { state: entry.to });
  const note = [moment(entry.at), entry.actor && t("by {actor}", entry), entry.order_id && t("order {order_id}", entry)].filter(Boolean).join(" · ");
  return [el("li", badge, el("div", causeOf(entry.cause), el("small.faint", note))), () => {}];
}

export function openHold(feeds, hold) {
  const badge = el("span"), cause = el("span"), lines = el("dd.lines"), history = el("ol.history"), problem = el("p.notice.bad");
  const ids = { id: copyable(t("Hold id")), buyer: copyable(t("Buyer")), order_id: copyable(t("Order id")) };
  const [buttons, showButtons] = verdictButtons(feeds), close = Object.assign(button("cancel", t("Close"), () => dialog.close()), { autofocus: true });
  const facts = el("dl", el("dt", t("Items")), lines, el("dt", t("Sale")), el("dd", listed([...new Set(hold.lines.map((line) => line.sale))])), ...Object.values(ids).flatMap(([nodes]) => nodes));
  const [dialog, signal] = openDialog("hold", t("The hold of {buyer}", whose(hold)),
    el("div.line.verdict", badge, cause), facts, el("h3", t("History")), problem, history, el("div.actions", ...buttons, close));
  const update = (now) => {
    showState(badge, now);
    put(cause, causeOf(now.cause));
    put(lines, linesOf(feeds.sales, now).join("\n"));
    for (const [field, [, show]] of Object.entries(ids)) show(now[field]);
    showButtons(now);
  };
  update(hold);
  follow(path`holds/${hold.id}`, signal).onData(update);
  // Every change of a hold is in the journal of each of its items, so one item has the whole history.
  const [{ sale, sku }] = hold.lines, journal = follow(path`sales/${sale}/journal?sku=${sku}&hold_id=${hold.id}&limit=1000`, signal);
  const drawHistory = list(history, (entry) => entry.seq, step);
  journal.onData(({ entries }) => drawHistory(entries, true));
  journal.onHealth((feed) => put(problem, feed.problem));
}
