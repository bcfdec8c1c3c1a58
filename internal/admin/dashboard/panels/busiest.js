import { action, el, list, panel, put, right, table } from "../dom.js";
import { compact, t } from "../language.js";
import { ban, banState } from "./bans.js";

export function busiest({ stats, limits }) {
  const [node, body] = table([t("Client"), right(t("Requests")), right(t("Refused")), ""], t("No limit has seen a client lately."));
  const draw = list(body, (row) => JSON.stringify([row.limit, row.client]), (row) => clientRow(limits, row));
  stats.onData((data) => draw(data.fleet.busiest ?? []));
  return panel({ id: "busiest", title: t("Busiest clients"), feed: stats }, node);
}

function clientRow(limits, { limit: name, client }) {
  const requests = el("td.number"), refused = el("td.number"), state = el("small");
  const offer = el("span", action("ban", t("Ban"), () => ban(limits, name, client)));
  const update = (row) => {
    const limit = limits.data?.limits.find((l) => l.name === name);
    put(requests, compact(row.requests));
    put(refused, compact(row.refused), row.refused ? "number warn" : "number faint");
    offer.hidden = Boolean(limit?.deny.includes(client));
    put(state, ...(offer.hidden ? banState(limit) : [""]));
  };
  const who = el("td.wide", { title: `${client}\n${name}` }, el("bdi", client), el("small.faint", ` ${name}`));
  return [el("tr", who, requests, refused, el("td.number", offer, state)), update];
}
