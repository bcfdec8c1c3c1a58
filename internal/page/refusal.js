(() => {
  "use strict";
  const main = document.getElementById("refusal"), language = main.lang;
  const [wait, left, over, time, button] = ["#wait", "#left", "#over", "time", "button"].map((part) => main.querySelector(part));
  const offer = () => { button.hidden = button.id === "back" && history.length < 2; };
  button.addEventListener("click", () => (button.id === "back" ? history.back() : location.reload()));
  if (!wait) return offer();

  if (time) {
    main.querySelector("#label").hidden = false;
    const starts = new Date(time.dateTime), second = starts.getSeconds() ? "2-digit" : undefined;
    const year = wait.dataset.milliseconds > 300 * 86400000 ? "numeric" : undefined;
    const locale = navigator.language.startsWith(language.split("-")[0]) ? navigator.language : language;
    time.textContent = starts.toLocaleString(locale, { year, month: "long", day: "numeric", hour: "numeric", minute: "2-digit", second, timeZoneName: "short" });
  }
  const count = (n, unit) => n.toLocaleString(language, { style: "unit", unit, unitDisplay: "long" });
  const clock = (seconds) => new Date(1000 * seconds).toISOString().slice(seconds < 3600 ? 14 : 11, 19);
  // The gateway says how long is left, since the device's clock may be wrong. A stylesheet may have held this script up.
  const arrived = performance.getEntriesByType("navigation")[0]?.responseStart || performance.now();
  const end = Date.now() + Number(wait.dataset.milliseconds) - (performance.now() - arrived);
  (function tick() {
    const rest = end - Date.now(), seconds = Math.ceil(rest / 1000), days = Math.floor(seconds / 86400);
    if (rest <= 0) {
      wait.hidden = true;
      over.textContent = over.dataset.text;
      return offer();
    }
    left.textContent = seconds < 60 ? count(seconds, "second") : (days ? count(days, "day") + " " : "") + clock(seconds);
    setTimeout(tick, rest % 1000 || 1000);
  })();
})();
