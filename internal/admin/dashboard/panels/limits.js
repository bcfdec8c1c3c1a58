import { path, session } from "../api.js";
import { aRate, change, editable, wholeNumber } from "../change.js";
import { confirmed } from "../dialog.js";
import { el, list, panel, put, right, table } from "../dom.js";
import { listed, t } from "../language.js";

export function limits({ limits }) {
  const [node, body] = table([t("Limit"), right(t("Rate")), right(t("Burst")), right(t("Shadow"))], t("The config has no limits."));
  const draw = list(body, (limit) => limit.name, (limit) => limitRow(limits, limit));
  limits.onData((data) => draw(data.limits));
  return panel({ id: "limits", title: t("Limits"), feed: limits, aside: session.mayOperate ? t("empty a field to go back to the file") : "" }, node);
}

const describe = (limit) =>
  limit.enforced_on.length
    ? t("{name} now allows {rate}, with a burst of {burst}.", limit)
    : { warning: t("{name} is set to {rate}, with a burst of {burst}, but refuses nobody: it is in shadow, or on no route outside shadow.", limit) };

function limitRow(feed, limit) {
  const { name } = limit, patch = (body) => change(feed, ["PATCH", path`limits/${name}`, body], describe);
  const [rate, showRate] = editable(t("Rate of {name}", limit), (text) => patch({ rate: text || null }), aRate);
  const [burst, showBurst] = editable(t("Burst of {name}", limit), (text) => patch({ burst: text ? Number(text) : null }), wholeNumber);
  const shadow = el("input", { type: "checkbox", ariaLabel: t("Shadow of {name}", limit), disabled: !session.mayOperate });
  // The box shows only what the gateway has said.
  shadow.onchange = async () => {
    const on = shadow.checked, n = limit.deny.length;
    shadow.checked = !on;
    const question = { title: t("Put {name} in shadow?", limit), text: t("It then counts requests, and refuses none."), verb: t("Put in shadow") };
    if (!on || (await confirmed({ ...question, warning: n ? t("Its ban stops too.|Its {n} bans stop too.", { n }) : "" }))) patch({ shadow: on });
  };
  const note = el("small.faint");
  const update = (now) => {
    limit = now;
    showRate(limit.rate);
    showBurst(limit.burst);
    shadow.checked = limit.shadow;
    const overridden = limit.overridden?.length ? t("overridden: {keys}", { keys: listed(limit.overridden) }) : "";
    put(note, [t("by {by}", limit), limit.shared ? t("shared") : t("per gateway"), overridden].filter(Boolean).join(" · "));
  };
  return [el("tr", el("td.whole", el("b", name), note), el("td", rate), el("td", burst), el("td.number", el("label.check", shadow))), update];
}
