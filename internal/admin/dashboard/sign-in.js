import { call, session } from "./api.js";
import { button, el, put } from "./dom.js";
import { isChinese, phrase, switchLanguage, t } from "./language.js";

export const logo = () => el("h1", el("img", { src: "dashboard/icon.svg", alt: "" }), el("span", "Stockgate"));
export const languageButton = () => Object.assign(button("quiet", isChinese ? "English" : "中文", switchLanguage), { id: "language" });

// A token in the link must not stay in the address bar, where a whole room can read it.
export function takeLinkedToken() {
  const [, view = "", linked] = location.hash.match(/^(#\/\w+)?#token=(.+)/) ?? [];
  if (!linked) return false;
  history.replaceState(null, "", location.pathname + view);
  try {
    sessionStorage.setItem("token", decodeURIComponent(linked));
  } catch {
    sessionStorage.setItem("token", linked); // it has a bare percent sign
  }
  return true;
}

// signIn calls open with who the caller is. It keeps trying a token until the gateway accepts or refuses it, because
// nobody stands at a wall screen to type it again.
export function signIn(open) {
  const field = el("input", { id: "token", type: "password", autocomplete: "off", required: true }), problem = el("p.bad", { role: "alert" });
  const hint = phrase("It is {one} in the config, or one of {many}. This tab keeps it until it closes.", { one: el("code", "admin.token"), many: el("code", "admin.tokens") });
  const form = el("form", { id: "sign-in" }, el("div.line", logo(), languageButton()), el("label", { htmlFor: "token" }, t("Admin token")), field, problem,
    el("button.primary", t("Open the dashboard")), el("p.faint", ...hint));
  let signedIn = false;
  const prompt = (text) => {
    put(problem, text);
    if (!form.isConnected) document.body.append(form);
    field.focus();
  };
  const attempt = async (token) => {
    session.token = token;
    if (!/^[\x20-\x7e]+$/.test(token)) return prompt(t("A token has only ASCII letters, digits and punctuation."));
    const { who, error } = await call("GET", "whoami").then((who) => ({ who }), (error) => ({ error }));
    if (session.token !== token || signedIn) return;
    if (error?.status === 401) return prompt(t("The gateway does not know this token."));
    if (error) {
      setTimeout(() => session.token === token && attempt(token), 1000);
      return prompt(t("{problem} Trying again…", { problem: error.message }));
    }
    if (who.role === "shop") return prompt(t("A shop's token cannot watch the sale. Use one with the role read or operate."));
    sessionStorage.setItem("token", token);
    form.remove();
    signedIn = true;
    open(who);
  };
  form.onsubmit = (event) => {
    event.preventDefault();
    attempt(field.value.trim());
  };
  const kept = sessionStorage.getItem("token");
  if (kept) attempt(kept);
  else prompt("");
}
