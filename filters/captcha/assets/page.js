// The challenge page: earns a token with captcha.js, says how that is going, and sends the buyer's form on or
// takes the buyer back.
(() => {
  "use strict";
  const [check, progress, widget, status, retry] = ["check", "progress", "widget", "status", "retry"].map((id) => document.getElementById(id));
  const { name, provider, siteKey, action, return: back } = check.dataset;
  const kept = document.getElementById("kept");
  if (kept) status.dataset.done = status.dataset.sending;
  // Tabs share the cookie, so one may spend another's token, and being sent back here a few times is no fault.
  const MAX_BOUNCES = 4;
  const TRAIL = "stockgate-left-" + name;

  function show(state) {
    if (check.dataset.state === state) return; // or a screen reader would say it again
    const stopped = ["failed", "cookies", "bounced", "signin"].includes(state);
    check.dataset.state = state;
    check.classList.toggle("stopped", stopped);
    status.textContent = status.dataset[state];
    progress.hidden = stopped || provider !== "pow";
    retry.hidden = !stopped;
    if (stopped) retry.focus();
  }

  function keepsCookies() {
    document.cookie = "stockgate_probe=1; max-age=10; samesite=lax";
    return document.cookie.includes("stockgate_probe=1"); // left to expire: another tab may be about to look
  }

  // countBounces tells how many times running this tab left with a token and was sent straight back.
  function countBounces() {
    try {
      const left = JSON.parse(sessionStorage.getItem(TRAIL));
      sessionStorage.removeItem(TRAIL);
      return left && Date.now() - performance.now() - left.at < 1000 ? left.bounces + 1 : 0;
    } catch (_) {
      return MAX_BOUNCES; // with no way to count, only a press of the button may start a round
    }
  }

  function leave(bounces) {
    try {
      sessionStorage.setItem(TRAIL, JSON.stringify({ at: Date.now(), bounces }));
    } catch (_) { /* countBounces allows for this */ }
    if (kept) {
      // A form cannot replace this page in the history. So the entry becomes one that posts nothing, and that Back passes over.
      history.replaceState({ formSent: true }, "", "/_stockgate/captcha/" + encodeURIComponent(name));
      kept.submit();
    } else if (back) location.replace(back);
    else location.reload();
  }

  function passOver() {
    if (!history.state || !history.state.formSent) return false;
    if (history.length > 2) history.back();
    else location.replace("/"); // the form was opened in a tab of its own
    return true;
  }

  async function run(bounces) {
    if (!keepsCookies()) return show("cookies");
    if (bounces >= MAX_BOUNCES) return show("bounced");
    try {
      await stockgateCaptcha.earn(name, {
        widget,
        known: provider === "pow" ? null : { provider, site_key: siteKey, action },
        onState: show,
        onProgress: (share) => { progress.value = Math.round(100 * share); },
      });
    } catch (error) {
      console.error(error);
      return show(error.status === 401 ? "signin" : "failed");
    }
    progress.value = 100;
    show("done");
    leave(bounces);
  }

  retry.addEventListener("click", () => run(0));
  addEventListener("pageshow", (event) => event.persisted && passOver());
  if (!passOver()) run(countBounces());
})();
