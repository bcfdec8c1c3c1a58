// Changes that an operator makes: sending them, showing the result, and editing in place.
import { call, session } from "./api.js";
import { toast } from "./dialog.js";
import { el } from "./dom.js";
import { t } from "./language.js";

// change makes a call, reads feed again, and tells whether the call worked. The message comes from the gateway's
// answer and never from what was asked: describe(answer) gives a text, or {warning}.
export async function change(feed, [method, target, body], describe) {
  try {
    const result = describe(await call(method, target, body));
    toast(result.warning ?? result, result.warning ? "warn" : "good");
    return true;
  } catch (error) {
    toast(error.message, "bad");
    return false;
  } finally {
    await feed.refresh();
  }
}

// editable gives a field and the function that shows a polled value in it, which never replaces what is being typed.
// Enter saves and Escape gives up. save(text) tells whether it worked.
export function editable(label, save, rules) {
  const input = el("input", { ariaLabel: label, disabled: !session.mayOperate, autocomplete: "off", ...rules });
  const button = el("button.primary", t("Save"));
  const form = el("form.editable", input, button);
  let polled = "";
  const editing = () => form.classList.contains("editing");
  const revert = () => {
    input.value = polled;
    form.classList.remove("editing");
  };
  input.oninput = () => form.classList.toggle("editing", input.value !== polled);
  // A handler that is set as onkeydown cancels the key if it returns false. A listener's result is ignored.
  input.addEventListener("keydown", (event) => {
    if (event.key === "Escape") revert();
  });
  form.onsubmit = async (event) => {
    event.preventDefault();
    if (!editing()) return;
    const typed = input.value;
    button.disabled = true;
    if ((await save(typed.trim())) && input.value === typed) revert();
    button.disabled = false;
  };
  const show = (value) => {
    polled = String(value);
    if (!editing() && input.value !== polled) input.value = polled;
  };
  return [form, show];
}

export const wholeNumber = { inputMode: "numeric", pattern: "\\s*[0-9]{1,15}\\s*", title: t("A whole number") };
export const aRate = { title: t("Such as 50/s, 120/m or 10/h") };
