import { path, session } from "../api.js";
import { aRate, change, editable } from "../change.js";
import { el, list, panel, put, right, table } from "../dom.js";
import { count, duration, t } from "../language.js";

const secondsIn = { s: 1, m: 60, h: 3600 };

// The panel is there only while some route queues.
export function queues({ status }) {
  const [node, body] = table([t("Route"), t("Fullness"), ...[t("Waiting"), t("Oldest"), t("Empty in"), t("Rate")].map(right)]);
  const draw = list(body, ([name]) => name, ([name]) => queueRow(status, name));
  const aside = session.mayOperate ? t("empty a field to go back to the file") : "";
  const frame = panel({ id: "queues", title: t("Queues"), feed: status, aside }, node);
  frame.hidden = true;
  status.onData((data) => {
    const all = Object.entries(data.queues ?? {});
    frame.hidden = all.length === 0;
    draw(all);
  });
  return frame;
}

function queueRow(feed, name) {
  const save = (text) => change(feed, ["PATCH", path`routes/${name}`, { queue_rate: text || null }], (route) => t("The queue of {name} now delivers {queue_rate}.", route));
  const [rate, showRate] = editable(t("Queue rate of {name}", { name }), save, aRate);
  const note = el("small.faint"), bar = el("i");
  const [depth, oldest, left] = [el("td.number.depth"), el("td.number"), el("td.number")];
  const update = ([, queue]) => {
    const full = queue.depth / queue.max_depth, [orders, unit] = queue.rate.split("/");
    const time = (seconds) => (queue.depth ? duration(1000 * seconds) : "–");
    put(note, queue.broker ? t("to {broker}, at most {max_depth}", queue) : t("to the shop, at most {max_depth}", queue));
    bar.style.width = queue.depth ? `max(3px, ${100 * full}%)` : "0";
    bar.className = full >= 1 ? "red" : full >= 0.8 ? "amber" : "blue";
    put(depth, count(queue.depth));
    put(oldest, time(queue.oldest_age_seconds));
    put(left, time(Math.ceil((queue.depth * secondsIn[unit]) / orders)));
    showRate(queue.rate);
  };
  return [el("tr", el("td.wide", el("div.clip", el("b", name), " ", note)), el("td.fullness", el("div.bar", bar)), depth, oldest, left, el("td", rate)), update];
}
