// Changes that an operator makes: confirming them, editing in place, and showing the result.
import { call, session } from "./api.js";
import { $, el } from "./dom.js";

let toastTimer;

function toast(text, kind) {
  Object.assign($("toast"), { textContent: text, className: kind });
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => ($("toast").textContent = ""), kind === "bad" ? 12000 : 4000);
}

// change makes a call, reads feed again, and tells whether it worked.
export async function change(feed, done, method, target, body) {
  try {
    await call(method, target, body);
    toast(done, "good");
    return true;
  } catch (error) {
    toast(error.message, "bad");
    return false;
  } finally {
    await feed.refresh();
  }
}

export function confirmed(title, text, verb) {
  const dialog = $("confirm");
  $("confirm-title").textContent = title;
  $("confirm-text").textContent = text;
  $("confirm-yes").textContent = verb;
  $("confirm-yes").onclick = () => dialog.close("yes");
  $("confirm-no").onclick = () => dialog.close();
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => (dialog.onclose = () => resolve(dialog.returnValue === "yes")));
}

// editable gives a field and the function that shows a polled value in it, which never replaces what is being typed.
// Enter saves and Escape gives up. save(text) tells whether it worked.
export function editable(label, save, rules) {
  const input = el("input", { ariaLabel: label, disabled: !session.mayOperate, autocomplete: "off", ...rules });
  const button = el("button.primary", "Save");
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

export const wholeNumber = { inputMode: "numeric", pattern: "\\s*[0-9]{1,15}\\s*", title: "A whole number" };
