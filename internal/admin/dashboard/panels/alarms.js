import { advice } from "../chinese.js";
import { el, list, put } from "../dom.js";
import { isChinese, listed, t } from "../language.js";
import { addressOf, alarmTitle } from "../terms.js";

// With these, selling goes on as it should.
const mild = ["db_lock", "redis_script_failing", "total_differs", "events_behind", "overdue"];
const statesToSee = { unknown_holds: "unknown", max_unknown: "unknown", oversold: "oversold", overdue: "unpaid" };
const placesShown = 3;

// alarms is a strip above every view, which takes no room while all is well. It has one row for each kind, so that
// many alarms of one kind cannot push another out of sight.
export function alarms({ status }) {
  const strip = el("section", { id: "alarms", ariaLabel: t("Alarms") });
  const draw = list(strip, ([kind]) => kind, ([kind]) => alarmRow(status, kind));
  status.onData(({ fleet_alarms, gateways, config }) => {
    const byKind = new Map();
    for (const { kind, sale, sku, message, gateway: id } of fleet_alarms) {
      const gateway = gateways.find((gateway) => gateway.id === id);
      const where = [sale, sku, gateway && addressOf(gateway)].filter(Boolean).join(" ");
      // The alarm itself names only the first of the file's problems.
      const whole = kind === "config_refused" && gateway?.this && config.problems ? config.problems.join("\n") : message;
      byKind.set(kind, [...(byKind.get(kind) ?? []), { where, message: whole }]);
    }
    draw([...byKind].sort(([a], [b]) => mild.includes(a) - mild.includes(b)));
  });
  return strip;
}

function alarmRow(status, kind) {
  const title = el("b"), places = el("span.places"), gist = el("span.gist"), messages = el("p", { lang: "en" });
  const link = statesToSee[kind] ? el("a.button", { href: `#/holds?state=${statesToSee[kind]}` }, t("See the holds")) : "";
  // The gateway writes its messages in English, so a Chinese page first says what to do.
  const toDo = (isChinese && advice[kind]) || "";
  const update = ([, all]) => {
    const wheres = [...new Set(all.map(({ where }) => where).filter(Boolean))];
    put(title, alarmTitle(kind, status.data));
    put(places, listed(wheres.slice(0, placesShown)) + (wheres.length > placesShown ? ` +${wheres.length - placesShown}` : ""));
    put(gist, toDo || all[0].message);
    put(messages, all.map(({ where, message }) => (message.includes(where) ? message : `${where}: ${message}`)).join("\n"));
  };
  const details = el("details", el("summary", title, places, gist), toDo && el("p", toDo), messages);
  return [el(`div.alarm.${mild.includes(kind) ? "warn" : "bad"}`, details, link), update];
}
