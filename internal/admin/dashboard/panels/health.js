import { el, list, panel, put } from "../dom.js";
import { clock, listed, t } from "../language.js";
import { addressOf } from "../terms.js";

function redis({ mode, alarms, db_lock_forced }) {
  const without = t("Orders go straight to the ledger. Selling is still exact");
  if (mode === "redis") return [t("Up"), "good", t("It turns losers away before the ledger")];
  if (db_lock_forced) return [t("Switched off"), "warn", without];
  return alarms.some(({ kind }) => kind === "db_lock") ? [t("Unreachable"), "warn", without] : [t("Not in use"), "faint", t("The config has no Redis")];
}

function upstream(u) {
  const sick = u.servers.filter((server) => !server.healthy);
  const state = !u.healthy ? [t("Down"), "bad"] : sick.length ? [t("{sick} of {all} down", { sick: sick.length, all: u.servers.length }), "warn"] : [t("Reachable"), "good"];
  const load = u.adaptive ? t("{in_flight} in flight, {waiting} waiting, adaptive limit {max_in_flight}", u) : t("{in_flight} in flight, {waiting} waiting, fixed limit {max_in_flight}", u);
  return [...state, [load, ...sick.map((server) => `${server.url}: ${server.problem}`)].join("\n")];
}

// checks gives [name, state, kind, detail] for each thing that can be wrong.
function checks(status) {
  const { ledger, upstreams, config } = status;
  const rows = Object.entries(upstreams).map(([name, u]) => [t("Upstream {name}", { name }), ...upstream(u)]);
  if (ledger) rows.push([t("Ledger"), ...(ledger.up ? [t("Up"), "good"] : [t("Down"), "bad"]), t("{claims} claims, {commits} commits", ledger)]);
  const loaded = config.problems?.length ? [t("File refused"), "bad"] : [t("Loaded"), "good"];
  return [...rows, ["Redis", ...redis(status)], [t("Config"), ...loaded, t("Version {version}, from {time}", { version: config.version, time: clock(config.loaded_at) })]];
}

// health is the one panel that is not the fleet's, so it names the gateway that answered.
export function health({ status }) {
  const body = el("div.checks"), whose = el("span");
  const draw = list(body, ([name]) => name, ([name]) => {
    const badge = el("span"), note = el("small.faint");
    const update = ([, state, kind, detail]) => {
      put(badge, state, `badge ${kind}`);
      put(note, detail);
    };
    return [el("div.line", el("div.grow", el("b", name), note), badge), update];
  });
  status.onData((data) => {
    draw(checks(data));
    put(whose, listed(data.gateways.filter((gateway) => gateway.this).map(addressOf)));
  });
  return panel({ id: "health", title: t("This gateway"), feed: status, aside: whose }, body);
}
