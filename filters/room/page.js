(() => {
  "use strict";
  const $ = (id) => document.getElementById(id);
  const main = $("room"), kept = $("kept"), language = main.lang || document.documentElement.lang;
  const texts = JSON.parse(main.dataset.texts), firstHeading = $("heading").textContent, firstTitle = document.title;
  const count = (n) => n.toLocaleString(language);
  let state = main.dataset.roomState, startsAt = Date.now() + Number(main.dataset.wait);
  let timer, dueAt = 0, asking = false, failures = 0;

  // A screen reader repeats a text that is set again, so only changes are written.
  function set(id, text) {
    if ($(id).textContent !== text) $(id).textContent = text;
  }

  function waitText(seconds) {
    if (seconds === null) return texts["wait.unknown"];
    if (seconds <= 60) return texts["wait.soon"];
    return seconds <= 7200 ? texts["wait.minutes"].replace("{n}", Math.ceil(seconds / 60)) : texts["wait.hours"];
  }

  function showItems(items) {
    $("items").hidden = items.length === 0 || state === "ended";
    const rows = $("items").tBodies[0];
    rows.replaceChildren();
    for (const [sku, item] of items) {
      const row = rows.insertRow(), name = row.appendChild(document.createElement("th"));
      name.scope = "row";
      name.textContent = sku;
      row.insertCell().textContent = count(item.available);
      row.insertCell().textContent = count(item.held);
    }
  }

  function show(answer) {
    state = answer.state;
    set("heading", texts[state + ".heading"]);
    set("text", texts[state + ".text"]);
    document.title = firstTitle.replace(firstHeading, () => texts[state + ".heading"]);
    $("early").hidden = state !== "early" || !answer.starts;
    $("waiting").hidden = state !== "waiting";
    $("button").hidden = state !== "expired" && !(kept && state === "ended");
    $("promise").hidden = !kept || !["early", "waiting", "admitted"].includes(state);
    if (state === "early" && answer.starts) {
      // The gateway says how long is left, since the device's clock may be wrong. Its figure is rounded up.
      const latest = Date.now() + 1000 * answer.wait_seconds;
      if (startsAt > latest || startsAt < latest - 2000) startsAt = latest;
      $("starts").dateTime = answer.starts;
      showStart();
    }
    set("position", count(answer.position || 0));
    set("ahead", count(answer.ahead));
    set("wait", waitText(answer.wait_seconds));
    const items = Object.entries(answer.items).sort(([a], [b]) => (a < b ? -1 : 1));
    const units = items.reduce((sum, [, item]) => sum + item.available + item.held + item.upcoming, 0);
    const unlikely = items.length > 0 && items.length < Number(main.dataset.maxItems) && answer.ahead >= units;
    set("notice", state !== "waiting" ? "" : texts[answer.delay] || (unlikely ? texts.unlikely : ""));
    showItems(items);
    const draw = answer.draw || {};
    $("draw").hidden = !draw.number || !answer.starts;
    $("drawn").hidden = !draw.seed;
    for (const id of ["number", "seed_hash", "seed", "entrants"]) set(id, String(draw[id] ?? ""));
  }

  function showStart() {
    const starts = new Date($("starts").dateTime), second = starts.getSeconds() ? "2-digit" : undefined;
    const locale = navigator.language.startsWith(language.split("-")[0]) ? navigator.language : language;
    set("starts", starts.toLocaleString(locale, { month: "long", day: "numeric", hour: "numeric", minute: "2-digit", second, timeZoneName: "short" }));
  }

  function countDown() {
    const seconds = Math.max(0, Math.ceil((startsAt - Date.now()) / 1000)), hours = Math.floor(seconds / 3600);
    set("left", (hours ? hours + ":" : "") + new Date(1000 * seconds).toISOString().slice(14, 19));
    // Timers stand still while a device sleeps, and the time of day does not.
    if (dueAt && Date.now() > dueAt + 1000) ask();
  }

  async function call(method) {
    const response = await fetch(main.dataset.url, { method, headers: { Accept: "application/json" }, cache: "no-store", signal: AbortSignal.timeout?.(15000) });
    return { ok: response.ok, body: await response.json(), seconds: Number(response.headers.get("Retry-After")) };
  }

  // Tabs share the cookie. They take turns, so that two which open together do not take two places.
  const alone = (work) => (navigator.locks ? navigator.locks.request(main.dataset.url, work) : work());

  async function join() {
    const joined = await call("POST");
    if (!joined.ok || !joined.body.token) return joined;
    const again = await call("GET");
    return again.body.reason === "no_route" ? { body: { reason: "cookies" } } : again;
  }

  function later(seconds) {
    dueAt = Date.now() + 1000 * seconds;
    timer = setTimeout(ask, 1000 * seconds);
  }

  function stop(text) {
    set("notice", text);
    $("button").hidden = false;
  }

  function goOn() {
    asking = true; // nothing more is asked while the next page loads
    if (kept) kept.submit();
    else location.reload();
  }

  async function ask() {
    if (asking) return;
    asking = true;
    dueAt = 0;
    clearTimeout(timer);
    let reply = { body: {} };
    try {
      reply = state === "outside" ? await alone(join) : await call("GET");
      if (reply.body.reason === "no_route") reply = await alone(join); // a new round has begun
    } catch {
      // The network is gone, or a proxy has answered. The place is in the cookie, so it is enough to try again.
    }
    asking = false;
    if (reply.ok) {
      failures = 0;
      show(reply.body);
      // After the end, the shop may take a kept order at its usual price, so the visitor must choose to send it.
      if (state === "admitted" || (state === "ended" && !kept)) return goOn();
      return reply.seconds && later(reply.seconds);
    }
    switch (reply.body.reason) {
      case "captcha_required":
        if (kept) return goOn();
        return passCaptcha(reply.body.captcha_url.split("?")[0]);
      case "no_buyer":
        return stop(texts.signin);
      case "cookies":
        state = "blocked";
        return stop(texts.cookies);
    }
    set("notice", reply.body.reason === "rate_limited" ? texts.limited : texts.offline);
    later(Math.max(reply.seconds || 0, Math.min(2 ** failures++, 15)) * (1 + Math.random() / 2));
  }

  function passCaptcha(url) {
    asking = true;
    location.replace(url + "?return=" + encodeURIComponent(location.pathname + location.search));
  }

  function wake() {
    if (!document.hidden && state !== "blocked") ask();
  }

  if (!$("early").hidden) showStart();
  $("button").hidden = state !== "expired";
  setInterval(countDown, 250);
  document.addEventListener("visibilitychange", wake);
  addEventListener("online", wake);
  addEventListener("pageshow", (event) => {
    if (event.persisted && !kept) location.reload();
  });
  if (state === "admitted") goOn();
  else if (state === "outside") ask();
  else if (Number(main.dataset.poll)) later(Number(main.dataset.poll) / 1000);
})();
