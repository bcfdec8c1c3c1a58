import { path } from "../api.js";
import { change, confirmed } from "../change.js";
import { action, clock, el, fleet, list, panel, put, table, words } from "../dom.js";
import { Feed } from "../feed.js";

const pageSize = 25;
const kinds = { queued: "", sending: "", unknown: "bad", unpaid: "warn", sold: "good", released: "", oversold: "bad" };
const verdicts = [
  { verb: "Sell", call: "sell", done: "Sold", from: ["unknown", "unpaid", "released", "oversold"], effect: "Its units count as sold." },
  {
    verb: "Release", call: "release", done: "Released", from: ["queued", "unknown", "unpaid", "sold", "oversold"],
    effect: "Its units go back on sale. The shop is not told, so cancel the order there.",
  },
];

const target = (query) => `holds?${new URLSearchParams({ ...query, limit: pageSize })}`;
const linesOf = (hold) => hold.lines.map((line) => `${line.quantity} × ${line.sku}`).join(", ");

export function holds() {
  const feed = new Feed(target({}), 3000);
  const [node, body] = table(["Granted", "Buyer", "Items", "Order", "State", ""], "No holds match.");
  const draw = list(body, (hold) => hold.id, (hold) => holdRow(feed, hold));
  let query = {}, cursors = [];
  const show = (pages) => {
    cursors = pages;
    feed.target = target({ ...query, cursor: cursors.at(-1) ?? "" });
    older.disabled = newer.disabled = true;
    feed.refresh();
  };
  const older = el("button", { onclick: () => show(cursors.slice(0, -1)) }, "Older");
  const newer = el("button", { onclick: () => show([...cursors, feed.data.next]) }, "Newer");
  feed.onData((page) => {
    draw(page.holds);
    older.disabled = cursors.length === 0;
    newer.disabled = !page.next;
  });
  const search = searchForm((fields) => {
    query = fields;
    show([]);
  });
  return panel({ id: "holds", title: "Holds", scope: fleet, feed, aside: el("div.line", search, older, newer) }, node);
}

function searchForm(search) {
  const field = (name, label) => el("input", { name, type: "search", placeholder: label, ariaLabel: label, autocomplete: "off" });
  const states = Object.keys(kinds).map((state) => el("option", { value: state }, words(state)));
  const state = el("select", { name: "state", ariaLabel: "State" }, el("option", { value: "" }, "Any state"), ...states);
  const form = el("form.line", field("buyer", "Buyer"), field("order_id", "Order id"), state, el("button", "Find"));
  state.onchange = () => form.requestSubmit();
  form.onsubmit = (event) => {
    event.preventDefault();
    search(Object.fromEntries(new FormData(form)));
  };
  return form;
}

function holdRow(feed, hold) {
  const order = el("td.short"), badge = el("span");
  const buttons = verdicts.map(({ verb, call, done, effect }) =>
    action(call, verb, async () => {
      const from = hold.state; // polls go on while the dialog is open
      if (await confirmed(`${verb} the hold of ${hold.buyer}?`, `${linesOf(hold)} in ${hold.sale}, now ${from}. ${effect}`, verb)) {
        change(feed, `${done} the hold of ${hold.buyer}.`, "POST", path`holds/${hold.id}/${call}`, { from });
      }
    }),
  );
  const update = (now) => {
    hold = now;
    put(order, hold.order_id || "–");
    put(badge, words(hold.state), `badge ${kinds[hold.state]}`);
    order.title = hold.order_id;
    badge.title = hold.cause ? words(hold.cause) : "";
    verdicts.forEach(({ from }, i) => (buttons[i].disabled = !from.includes(hold.state)));
  };
  const cells = [
    el("td.faint", { title: `${new Date(hold.created_at).toLocaleString()}, hold ${hold.id}` }, clock(hold.created_at)),
    el("td.wide", { title: hold.buyer }, el("bdi", hold.buyer)),
    el("td.short", { title: `${linesOf(hold)} in ${hold.sale}` }, linesOf(hold)),
    order,
    el("td", badge),
    el("td.number", ...buttons),
  ];
  return [el("tr", ...cells), update];
}
