import { path, session } from "../api.js";
import { aRate, change, editable, wholeNumber } from "../change.js";
import { confirmed } from "../dialog.js";
import { action, el, list, panel, put } from "../dom.js";
import { count, t } from "../language.js";

const states = { early: [t("Before the draw"), ""], open: [t("Open"), "good"], paused: [t("Paused"), "warn"], sold_out: [t("Sold out"), "warn"], ended: [t("Ended"), ""] };

const figures = [
  { field: "waiting", name: t("Waiting"), title: t("Visitors who have not been called, including any who have left") },
  { field: "let_in", name: t("Let in"), title: t("Passes that visitors have collected") },
  { field: "alive", name: t("Alive"), title: t("Passes that are in use or wait for their visitor, and how many may be") },
  { field: "bought", name: t("Bought"), title: t("Passes with which an order was placed") },
];

const time = { title: t("Such as 30s or 10m") };
const settings = [
  { field: "rate", name: t("Rate"), rules: aRate },
  { field: "max_active", name: t("Max active"), rules: wholeNumber },
  { field: "per_unit", name: t("Per unit"), rules: wholeNumber, needsSale: true },
  { field: "min_active", name: t("Min active"), rules: wholeNumber, needsSale: true },
  { field: "claim_within", name: t("Claim within"), rules: time },
  { field: "pass_for", name: t("Pass for"), rules: time },
  { field: "join_rate", name: t("Join rate"), rules: aRate },
];

// The panel is there only while the config has a room.
export function rooms({ rooms }) {
  const body = el("div");
  const draw = list(body, (room) => room.name, (room) => roomBlock(rooms, room.name));
  const aside = session.mayOperate ? t("* overrides the file; empty a field to go back to it") : "";
  const frame = panel({ id: "rooms", title: t("Waiting rooms"), feed: rooms, aside }, body);
  frame.hidden = true;
  rooms.onData((data) => {
    frame.hidden = data.rooms.length === 0;
    draw(data.rooms);
  });
  return frame;
}

function roomBlock(feed, name) {
  let paused;
  const patch = (body, describe) => change(feed, ["PATCH", path`rooms/${name}`, body], describe);
  const badge = el("span");
  const toggle = action("pause", "", async () => {
    const body = { paused: !paused };
    const question = paused
      ? { title: t("Resume the room {name}?", { name }), text: t("Within 2 seconds, visitors are called again."), verb: t("Resume") }
      : { title: t("Pause the room {name}?", { name }), text: t("Within 2 seconds, nobody new is called. Visitors still join, and passes stay good."), verb: t("Pause") };
    if (await confirmed(question)) patch(body, (room) => (room.paused ? t("The room {name} is paused.", room) : t("The room {name} is no longer paused.", room)));
  });
  const parts = [figures.map(figureView), settings.map((setting) => settingView(name, setting, patch))];
  const update = (room) => {
    paused = room.paused;
    const [text, kind] = room.round ? states[room.state] : [t("Not read yet"), "warn"];
    put(badge, text, `badge ${kind}`);
    put(toggle, paused ? t("Resume") : t("Pause"));
    for (const [, show] of parts.flat()) show(room);
  };
  const [shown, fields] = parts.map((views) => views.map(([node]) => node));
  return [el("div.room", el("div.line", el("h3", name), badge, toggle), el("div.figures", ...shown), el("div.settings", ...fields)), update];
}

function figureView({ field, name, title }) {
  const figure = el(`b.${field}`), limit = el("small.faint");
  const show = (room) => {
    put(figure, room.round ? count(room[field]) : "–");
    put(limit, field === "alive" && room.round ? t(" of {limit}", room) : "");
  };
  return [el("div.key", { title }, el("span", name), figure, limit), show];
}

function settingView(roomName, { field, name, rules, needsSale }, patch) {
  const valueOf = (text) => (rules === wholeNumber ? Number(text) : text);
  const title = t("{setting} of the room {name}", { setting: name, name: roomName });
  const save = (text) => patch({ [field]: text ? valueOf(text) : null }, (room) => t("{title} is now {value}.", { title, value: room[field] }));
  const [form, showValue] = editable(title, save, rules);
  const label = el("span"), node = el("div.key", label, form);
  const show = (room) => {
    const overridden = room.overridden?.includes(field);
    node.hidden = Boolean(needsSale) && !room.sale;
    put(label, name, overridden ? "overridden" : "");
    label.title = overridden ? t("This overrides the file") : "";
    showValue(room[field]);
  };
  return [node, show];
}
