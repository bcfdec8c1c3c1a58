import { path, session } from "../api.js";
import { change, confirmed, editable, wholeNumber } from "../change.js";
import { action, count, el, fleet, list, panel, put } from "../dom.js";

const states = { early: ["Before the draw", ""], open: ["Open", "good"], paused: ["Paused", "warn"], sold_out: ["Sold out", "warn"], ended: ["Ended", ""] };

const figures = [
  { field: "waiting", name: "Waiting", title: "Visitors who have not been called, including any who have left" },
  { field: "let_in", name: "Let in", title: "Passes that visitors have collected" },
  { field: "alive", name: "Alive", title: "Passes that are in use or wait for their visitor, and how many may be" },
  { field: "bought", name: "Bought", title: "Passes with which an order was placed" },
];

const rate = { title: "Such as 50/s, 120/m or 10/h" }, time = { title: "Such as 30s or 10m" };
const settings = [
  { field: "rate", name: "Rate", rules: rate },
  { field: "max_active", name: "Max active", rules: wholeNumber },
  { field: "per_unit", name: "Per unit", rules: wholeNumber, needsSale: true },
  { field: "min_active", name: "Min active", rules: wholeNumber, needsSale: true },
  { field: "claim_within", name: "Claim within", rules: time },
  { field: "pass_for", name: "Pass for", rules: time },
  { field: "join_rate", name: "Join rate", rules: rate },
];

// The panel is there only while the config has a room.
export function rooms({ rooms }) {
  const body = el("div");
  const draw = list(body, (room) => room.name, (room) => roomBlock(rooms, room.name));
  const aside = session.mayOperate ? "* overrides the file; empty a field to go back to it" : "";
  const frame = panel({ id: "rooms", title: "Waiting rooms", scope: fleet, feed: rooms, aside }, body);
  frame.hidden = true;
  rooms.onData((data) => {
    frame.hidden = data.rooms.length === 0;
    draw(data.rooms);
  });
  return frame;
}

function roomBlock(feed, name) {
  let paused;
  const patch = (done, body) => change(feed, done, "PATCH", path`rooms/${name}`, body);
  const badge = el("span");
  const toggle = action("pause", "", async () => {
    const [verb, effect] = paused ? ["Resume", "visitors are called again"] : ["Pause", "nobody new is called. Visitors still join, and passes stay good"];
    const body = { paused: !paused };
    if (await confirmed(`${verb} the room ${name}?`, `Within 2 seconds, ${effect}.`, verb)) patch(`${verb}d the room ${name}.`, body);
  });
  const parts = [figures.map(figureView), settings.map((setting) => settingView(name, setting, patch))];
  const update = (room) => {
    paused = room.paused;
    const [text, kind] = room.round ? states[room.state] : ["Not read yet", "warn"];
    put(badge, text, `badge ${kind}`);
    put(toggle, paused ? "Resume" : "Pause");
    for (const [, show] of parts.flat()) show(room);
  };
  const [shown, fields] = parts.map((views) => views.map(([node]) => node));
  return [el("div.room", el("div.line", el("h3.clip", name), badge, toggle), el("div.figures", ...shown), el("div.settings", ...fields)), update];
}

function figureView({ field, name, title }) {
  const figure = el(`b.${field}`), limit = el("small.faint");
  const show = (room) => {
    put(figure, room.round ? count(room[field]) : "–");
    put(limit, field === "alive" && room.round ? ` of ${count(room.limit)}` : "");
  };
  return [el("div.key", { title }, el("span", name), figure, limit), show];
}

function settingView(roomName, { field, name, rules, needsSale }, patch) {
  const valueOf = (text) => (rules === wholeNumber ? Number(text) : text);
  const save = (text) => patch(`Changed the room ${roomName}.`, { [field]: text ? valueOf(text) : null });
  const [form, showValue] = editable(`${name} of the room ${roomName}`, save, rules);
  const label = el("span"), node = el("div.key", label, form);
  const show = (room) => {
    const overridden = room.overridden?.includes(field);
    node.hidden = Boolean(needsSale) && !room.sale;
    put(label, name, overridden ? "overridden" : "");
    label.title = overridden ? "This overrides the file" : "";
    showValue(room[field]);
  };
  return [node, show];
}
