import { path, session } from "../api.js";
import { change } from "../change.js";
import { confirmed } from "../dialog.js";
import { action, button, el, list, matcher, panel, put, searchField, table } from "../dom.js";
import { listed, sentences, t } from "../language.js";

const pageSize = 50;

// gap says where a limit's bans do not refuse, or nothing if they always do.
function gap({ name, shadow, enforced_on, shadowed_on }) {
  if (shadow) return t("The limit {name} is in shadow, so this client can still buy.", { name });
  if (!enforced_on.length) return t("No route outside shadow has the limit {name}, so this client can still buy.", { name });
  return shadowed_on.length ? t("The ban does not apply on these routes, which are in shadow: {routes}.", { routes: listed(shadowed_on) }) : "";
}

// banState gives the text and the colour for a client that is on the limit's list.
export const banState = (limit) => (!limit.enforced_on.length ? [t("Not enforced"), "warn"] : gap(limit) ? [t("Partly banned"), "warn"] : [t("Banned"), "bad"]);

export async function ban(limits, name, client) {
  const watch = ({ warn, signal }) => limits.onData((data) => warn(data.limits.filter((l) => l.name === name).map(gap).join("")), signal);
  const text = t("The client goes on the deny list of the limit {name}. You can lift the ban under Limits.", { name });
  if (!(await confirmed({ title: t("Ban {client}?", { client }), text, verb: t("Ban"), danger: true, watch }))) return false;
  return change(limits, ["POST", path`limits/${name}/deny`, { client }], (limit) =>
    gap(limit) ? { warning: sentences(t("{client} is on the deny list.", { client }), gap(limit)) } : t("Banned {client}.", { client }));
}

export function bans({ limits }) {
  const [node, body] = table([t("Client"), t("Limit"), t("State"), ""], t("No bans match."));
  const draw = list(body, ({ limit, client }) => JSON.stringify([limit.name, client]), (entry) => banRow(limits, entry));
  let shown = pageSize;
  const total = el("span"), more = button("more", "", () => show(shown + pageSize)), search = searchField(t("Search the bans"), () => show(pageSize));
  const show = (most, asked = true) => {
    shown = most;
    const matches = matcher(search.value);
    const all = (limits.data?.limits ?? []).flatMap((limit) => limit.deny.map((client) => ({ limit, client })).reverse()); // the newest first
    const found = all.filter(({ limit, client }) => matches(`${client} ${limit.name}`));
    draw(found.slice(0, shown), asked);
    put(total, found.length < all.length ? t("{found} of {all}", { found: found.length, all: all.length }) : t("{n} ban|{n} bans", { n: all.length }));
    more.hidden = found.length <= shown;
    put(more, t("Show more ({n} not shown)", { n: found.length - shown }));
  };
  limits.onData(() => show(shown, false));
  more.hidden = true;
  return panel({ id: "bans", title: t("Bans"), feed: limits, aside: el("div.line", total, search) }, banForm(limits), node, more);
}

function banForm(limits) {
  const label = t("Address, network or buyer to ban");
  const client = el("input.grow", { placeholder: label, ariaLabel: label, required: true, pattern: ".*\\S.*", autocomplete: "off", autocapitalize: "off" });
  const limit = el("select", { ariaLabel: t("Limit") }), form = el("form.line.toolbar", { hidden: true }, client, limit, el("button.ban", t("Ban")));
  const drawNames = list(limit, ({ name }) => name, ({ name }) => [el("option", { value: name }, name), () => {}]);
  limits.onData((data) => {
    drawNames(data.limits);
    form.hidden = !session.mayOperate || data.limits.length === 0;
  });
  form.onsubmit = async (event) => {
    event.preventDefault();
    if (await ban(limits, limit.value, client.value.trim())) client.value = "";
  };
  return form;
}

function banRow(limits, { limit: { name }, client }) {
  const state = el("td");
  const lift = action("lift", t("Unban"), async () => {
    if (!(await confirmed({ title: t("Unban {client}?", { client }), text: t("This entry leaves the deny list of the limit {name}.", { name }), verb: t("Unban") }))) return;
    change(limits, ["DELETE", path`limits/${name}/deny/${client}`], () => {
      const others = limits.data.limits.filter((l) => l.name !== name && l.deny.includes(client)).map((l) => l.name);
      const done = t("{client} is off the deny list of {name}.", { client, name });
      return others.length ? { warning: sentences(done, t("It is still on that of {names}.", { names: listed(others) })) } : done;
    });
  });
  return [el("tr", el("td.whole", el("bdi", client)), el("td.faint", name), state, el("td.number", lift)), ({ limit }) => put(state, ...banState(limit))];
}
