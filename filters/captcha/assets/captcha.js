// Earns captcha tokens from Stockgate, which puts each in a cookie. On a shop's own page, this keeps one ready:
//
//   <script src="/_stockgate/assets/captcha.js" data-captcha="NAME" defer></script>
//
// Scripts cannot read that cookie, so any write to this origin is taken to have spent the token. With
// data-spent-by="TEXT", only requests whose URL contains TEXT are, whatever their method.
// <html data-stockgate-captcha> says "working", "ready" or "failed".
(() => {
  "use strict";
  const tag = document.currentScript;
  const MAX_TRIES = 5, MAX_WORKERS = 4, CALL_PATIENCE = 20000, FORM_PATIENCE = 20000;
  const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
  const endpoint = (name) => "/_stockgate/captcha/" + encodeURIComponent(name);

  // call gets a challenge or, given a response, a token. Its error has the refusal's status and Retry-After.
  async function call(name, response) {
    const abort = new AbortController();
    setTimeout(() => abort.abort(), CALL_PATIENCE);
    const reply = await fetch(endpoint(name), {
      method: response ? "POST" : "GET",
      headers: { Accept: "application/json", "Content-Type": "application/json" },
      body: response && JSON.stringify({ response }),
      credentials: "same-origin", cache: "no-store", redirect: "manual", signal: abort.signal,
    });
    const body = await reply.json().catch(() => null);
    if (reply.ok && body && body[response ? "token" : "provider"]) return body;
    throw Object.assign(new Error(`captcha ${name}: refused with status ${reply.status}`),
      { status: reply.status, retryAfter: Number(reply.headers.get("Retry-After")) || 0 });
  }

  // work shares a proof of work among workers, and gives ALTCHA's payload.
  function work({ parameters, signature }, onProgress) {
    const step = Math.min(navigator.hardwareConcurrency || 2, MAX_WORKERS), workers = [];
    let tried = 0;
    return new Promise((resolve, reject) => {
      for (let first = 0; first < step; first++) {
        const worker = new Worker("/_stockgate/assets/solver.js");
        workers.push(worker);
        worker.onerror = (event) => reject(new Error("captcha solver: " + (event.message || "it did not load")));
        worker.onmessage = ({ data }) => {
          if (data.solution) return resolve(btoa(JSON.stringify({ challenge: { parameters, signature }, solution: data.solution })));
          tried += data.tried;
          onProgress(tried / parameters.data.max); // the counter is anywhere below that
        };
        worker.postMessage({ parameters, first, step });
      }
    }).finally(() => workers.forEach((worker) => worker.terminate()));
  }

  const loading = new Map();
  // load adds a provider's script once. If the URL ends in "onload=", the script says itself when it is ready.
  function load(url) {
    if (!loading.has(url)) {
      loading.set(url, new Promise((resolve, reject) => {
        const script = Object.assign(document.createElement("script"), { src: url, nonce: tag.nonce });
        if (url.endsWith("onload=")) {
          const callback = "stockgateLoaded" + loading.size;
          window[callback] = resolve;
          script.src = url + callback;
        } else script.onload = resolve;
        script.onerror = () => reject(new Error("captcha: could not load " + url));
        setTimeout(script.onerror, CALL_PATIENCE);
        document.head.append(script);
      }).catch((error) => { loading.delete(url); throw error; }));
    }
    return loading.get(url);
  }

  // ask shows an outside provider's widget in box, and gives the visitor's response.
  async function ask({ provider, site_key: sitekey, action }, box) {
    const chinese = (document.documentElement.lang || navigator.language).startsWith("zh");
    const hl = chinese ? "zh-CN" : "en";
    const theme = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
    const render = (api, more) => new Promise((callback, reject) => api.render(box, {
      sitekey, theme, callback, size: innerWidth < 375 ? "compact" : "normal", ...more,
      "error-callback": (code) => reject(new Error(`captcha: ${provider} failed: ${code}`)),
    }));
    switch (provider) {
      case "turnstile":
        await load("https://challenges.cloudflare.com/turnstile/v0/api.js?render=explicit&onload=");
        return render(turnstile, { language: hl.toLowerCase(), ...(action && { action }) });
      case "hcaptcha":
        await load(`https://js.hcaptcha.com/1/api.js?render=explicit&recaptchacompat=off&hl=${hl}&onload=`);
        return render(hcaptcha);
      case "recaptcha": // recaptcha.net is Google's host for places where google.com cannot be reached
        await load(`https://www.recaptcha.net/recaptcha/api.js?render=${action ? encodeURIComponent(sitekey) : "explicit"}&hl=${hl}`);
        await new Promise((resolve) => grecaptcha.ready(resolve));
        return action ? grecaptcha.execute(sitekey, { action }) : render(grecaptcha);
      case "geetest":
        await load("https://static.geetest.com/v4/gt4.js");
        return new Promise((resolve, reject) => {
          const onError = (error) => reject(new Error("captcha: geetest failed: " + (error && error.msg)));
          initGeetest4({ captchaId: sitekey, product: "popup", protocol: "https://", language: chinese ? "zho" : "eng", onError }, (widget) => {
            widget.appendTo(box);
            widget.onSuccess(() => resolve(widget.getValidate()));
            widget.onError(onError);
          });
        });
    }
    throw new Error("captcha: unknown provider " + provider);
  }

  // earn gives {token, expires_in}. Each try takes a new challenge, which also mends one that expired meanwhile.
  async function earn(name, { widget, known, onState = () => {}, onProgress = () => {} }) {
    for (let tries = 1; ; tries++) {
      const box = document.createElement("div");
      try {
        onProgress(0);
        if (tries === 1 && !known) onState("working");
        const challenge = known || await call(name);
        if (challenge.provider === "pow") {
          onState("working");
          return await call(name, await work(challenge, onProgress));
        }
        onState(challenge.provider === "recaptcha" && challenge.action ? "working" : "asking");
        widget.append(box);
        return await call(name, await ask(challenge, box));
      } catch (error) {
        const busy = error.retryAfter > 0 || error.status === 429 || error.status >= 500;
        if (tries >= (busy ? MAX_TRIES : 2)) throw error;
        if (busy) onState("busy");
        // The random part keeps a crowd that was refused together from coming back together.
        await pause(1000 * (Math.min(error.retryAfter || 0, 60) + tries * (0.25 + Math.random() / 2)));
      } finally {
        box.remove();
      }
    }
  }

  // watchSpending calls spent after each request of the page that may have used the token, or was refused for want of one.
  // It calls leaving when a form is on its way.
  function watchSpending(spentBy, spent, leaving) {
    const seen = (method, address, reason) => {
      const url = new URL(address, document.baseURI);
      if (url.origin !== location.origin || url.pathname.startsWith("/_stockgate/")) return;
      if (reason === "captcha_required" || (spentBy ? url.href.includes(spentBy) : !/^(GET|HEAD)$/i.test(method))) spent();
    };
    const after = (owner, method, watch) => {
      const original = owner[method];
      owner[method] = function (...args) {
        const result = original.apply(this, args);
        watch(this, args, result);
        return result;
      };
    };
    after(window, "fetch", (_, [input, options], reply) => {
      const done = (reason) => seen((options && options.method) || input.method || "GET", input.url || input, reason);
      Promise.resolve(reply).then((r) => done(r.headers.get("Stockgate-Reason")), () => done()).catch(() => {});
    });
    after(XMLHttpRequest.prototype, "open", (xhr, [method, url]) => xhr.addEventListener("loadend", () => {
      seen(method, url, (/^stockgate-reason: (\w+)/im.exec(xhr.getAllResponseHeaders()) || [])[1]);
    }, { once: true }));
    const submitted = (form) => seen(form.getAttribute("method") || "GET", form.getAttribute("action") || "");
    after(HTMLFormElement.prototype, "submit", (form) => { submitted(form); leaving(); });
    addEventListener("submit", (event) => submitted(event.target), true);
    addEventListener("submit", (event) => event.defaultPrevented || leaving());
  }

  // keep has a token ready for as long as the page is in view. A cookie of its own tells all tabs that there is one.
  async function keep({ captcha: name, spentBy }) {
    const mark = "stockgate_ready_" + name, root = document.documentElement;
    const marked = () => (document.cookie.split("; ").find((c) => c.startsWith(mark + "=")) || "").slice(mark.length + 1);
    const setMark = (value, seconds) => { document.cookie = `${mark}=${value}; max-age=${seconds}; path=/; samesite=lax`; };
    const say = (state) => { if (root.dataset.stockgateCaptcha !== state) root.dataset.stockgateCaptcha = state; };
    const spent = () => { setMark("", 0); say("working"); };
    const widget = document.createElement("div");
    widget.style.cssText = "position:fixed;right:12px;bottom:12px;z-index:2147483647";
    // A second click must come with the same cookies as the first, so no token is earned while a form is on its way.
    let restUntil = 0;
    watchSpending(spentBy, spent, () => { restUntil = Date.now() + FORM_PATIENCE; });
    addEventListener("pageshow", () => { restUntil = 0; });
    if (marked() !== "asked") spent(); // loading this page may have used it, and another costs the buyer no effort
    for (let failures = 0; ; await pause(failures ? 1000 * Math.min(2 ** failures, 300) : 250)) {
      if (marked()) { failures = 0; say("ready"); }
      if (marked() || document.hidden || Date.now() < restUntil) continue;
      say("working");
      try {
        let how = "unseen";
        const onState = (state) => { if (state === "asking") { how = "asked"; document.body.append(widget); } };
        const { expires_in: seconds } = await earn(name, { widget, onState });
        setMark(how, Math.ceil(0.8 * seconds)); // the next is earned while this one still holds
        if (!marked()) return say("failed"); // cookies are blocked, so no token would help
      } catch (error) {
        console.warn(error);
        failures++;
        say("failed");
      }
    }
  }

  window.stockgateCaptcha = { earn };
  if (tag.dataset.captcha) keep(tag.dataset);
})();
