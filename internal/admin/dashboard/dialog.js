// What appears above the page: dialogs, questions and messages.
import { button, el, put } from "./dom.js";
import { t } from "./language.js";

const message = el("div", { id: "toast", role: "status", onclick: () => put(message, "") });
let toastTimer;

// An open dialog covers everything outside it, so the message goes inside the top one.
const placeToast = () => ([...document.querySelectorAll("dialog[open]")].at(-1) ?? document.body).append(message);
placeToast();

// toast shows a result. Its kind is good, warn or bad, and trouble stays for longer.
export function toast(text, kind) {
  put(message, text, kind);
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => put(message, ""), kind === "good" ? 4000 : 15000);
}

// openDialog shows content until it is closed. It gives the dialog, and a signal that aborts then.
export function openDialog(id, title, ...content) {
  const dialog = el("dialog", { id, ariaLabel: title }, el("h2", title), ...content), open = new AbortController();
  dialog.addEventListener("close", () => {
    placeToast();
    dialog.remove();
    open.abort();
  });
  put(message, "");
  document.body.append(dialog);
  dialog.showModal();
  placeToast();
  return [dialog, open.signal];
}

// confirmed asks a question, and resolves to whether the answer was yes. If what the question is about can change,
// watch({warn, block, signal}) follows it: warn replaces the warning, and block also rules out a yes.
export function confirmed({ title, text, verb, warning = "", danger = false, field = "", watch }) {
  const notice = el("p.notice", { role: "alert" }, warning);
  const yes = el(`button.${danger ? "grave" : "primary"}`, { id: "confirm-yes" }, verb);
  const no = Object.assign(button("cancel", t("Cancel"), () => dialog.close()), { id: "confirm-no", autofocus: !field });
  const form = el("form", el("p", text), notice, field, el("div.actions", no, yes));
  const [dialog, signal] = openDialog("confirm", title, form);
  form.onsubmit = (event) => {
    event.preventDefault();
    dialog.close("yes");
  };
  const block = (why) => {
    put(notice, why, "notice bad");
    yes.disabled = true;
  };
  watch?.({ warn: (why) => yes.disabled || put(notice, why), block, signal });
  return new Promise((resolve) => signal.addEventListener("abort", () => resolve(dialog.returnValue === "yes")));
}
