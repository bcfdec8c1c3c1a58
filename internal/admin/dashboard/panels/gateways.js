import { path } from "../api.js";
import { change } from "../change.js";
import { confirmed } from "../dialog.js";
import { action, el, list, panel, put } from "../dom.js";
import { count, duration, inOrder, t } from "../language.js";
import { addressOf, alarmTitle, orderOutcomes } from "../terms.js";

// The worst comes first, so that it is in view however many gateways there are.
const healths = { lost: [t("Vanished"), "bad"], failing: [t("Failing"), "bad"], warning: [t("Warning"), "warn"], unknown: [t("No news"), "warn"], ok: [t("Healthy"), "good"] };
const rank = (gateway) => Object.keys(healths).indexOf(gateway.health);

export function gateways({ status }) {
  const body = el("div.checks"), total = el("span");
  const draw = list(body, (gateway) => gateway.id, (gateway) => gatewayRow(status, gateway));
  status.onData(({ gateways }) => {
    draw([...gateways].sort((a, b) => rank(a) - rank(b) || inOrder(addressOf(a), addressOf(b))));
    const well = gateways.filter(({ health }) => health === "ok").length;
    put(total, t("{well} of {all} healthy", { well, all: gateways.length }), well < gateways.length ? "warn" : "");
  });
  return panel({ id: "gateways", title: t("Gateways"), feed: status, aside: total }, body);
}

function gatewayRow(status, gateway) {
  const address = addressOf(gateway), badge = el("span"), note = el("small.faint"), trouble = el("small");
  const forget = action("forget", t("Forget"), async () => {
    if (await confirmed({ title: t("Forget the gateway {address}?", { address }), text: t("Its alarm ends. Do this if it is not meant to come back."), verb: t("Forget") })) {
      change(status, ["DELETE", path`gateways/${gateway.id}`], () => t("The gateway {address} is forgotten.", { address }));
    }
  });
  const slot = el("span", forget);
  const update = ({ health, started_at, seen_at, alarms, upstreams = {}, traffic }) => {
    const [state, kind] = healths[health] ?? healths.unknown, since = (time) => ({ time: duration(Date.parse(status.data.now) - Date.parse(time)) });
    const silent = health === "lost" || health === "unknown";
    const orders = orderOutcomes.filter(({ field }) => traffic?.orders[field]).map(({ field, name }) => `${name}\u00a0${count(traffic.orders[field])}`);
    const down = Object.keys(upstreams).filter((name) => !upstreams[name]).map((name) => t("Upstream {name} is down", { name }));
    put(badge, state, `badge ${kind}`);
    put(note, [silent ? t("Last seen {time} ago", since(seen_at)) : t("Up {time}", since(started_at)), ...orders].join(" · "));
    put(trouble, [...new Set([...down, ...alarms.map((alarm) => alarmTitle(alarm.kind, status.data))])].join("\n"), kind);
    slot.hidden = health !== "lost";
  };
  const name = el("b", { title: [gateway.id, gateway.admin_address, gateway.version].filter(Boolean).join("\n") }, address);
  return [el("div.line", el("div.grow", name, note, trouble), slot, badge), update];
}
