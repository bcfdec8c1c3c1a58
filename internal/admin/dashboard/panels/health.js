import { clock, count, el, list, panel, put, thisGateway } from "../dom.js";

// checks gives [name, state, kind, detail] for each thing that can be wrong.
function checks({ mode, ledger, upstreams, alarms, config }) {
  const rows = [
    mode === "redis" ? ["Mode", "Redis", "good", "Redis turns losers away"] : ["Mode", "DB lock", "warn", "Claims go straight to the ledger"],
  ];
  if (ledger) rows.push(["Ledger", ledger.up ? "Up" : "Down", ledger.up ? "good" : "bad", `${count(ledger.claims)} claims, ${count(ledger.commits)} commits`]);
  for (const [name, u] of Object.entries(upstreams)) {
    const sick = u.servers.filter((server) => !server.healthy);
    const [state, kind] = !u.healthy ? ["Down", "bad"] : sick.length ? [`${sick.length} of ${u.servers.length} down`, "warn"] : ["Healthy", "good"];
    const load = `${count(u.in_flight)} in flight, ${count(u.waiting)} waiting, ${u.adaptive ? "adaptive" : "fixed"} limit ${count(u.max_in_flight)}`;
    rows.push([`Upstream ${name}`, state, kind, [load, ...sick.map((server) => `${server.url}: ${server.problem}`)].join("\n")]);
  }
  const refused = config.problems?.length > 0;
  rows.push(["Config", refused ? "File refused" : "Loaded", refused ? "bad" : "good", `Version ${config.version}, from ${clock(config.loaded_at)}`]);
  rows.push(["Alarms", alarms.length ? `${alarms.length} raised` : "None", alarms.length ? "bad" : "good", ""]);
  return rows;
}

export function health({ status }) {
  const body = el("div.checks");
  const draw = list(body, ([name]) => name, ([name]) => {
    const badge = el("span"), note = el("small.faint");
    const update = ([, state, kind, detail]) => {
      put(badge, state, `badge push ${kind}`);
      put(note, detail);
    };
    return [el("div.line", el("div", el("b", name), note), badge), update];
  });
  status.onData((data) => draw(checks(data)));
  return panel({ id: "health", title: "Health", scope: thisGateway, feed: status }, body);
}
