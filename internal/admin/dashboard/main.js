// The dashboard starts here. To add a panel, write a file in panels/ and give it a place in one of the views.
import { session, signOut } from "./api.js";
import { onLedgerClock, setClock } from "./clock.js";
import { button, el, put } from "./dom.js";
import { Feed } from "./feed.js";
import { clock, locale, t } from "./language.js";
import { alarms } from "./panels/alarms.js";
import { bans } from "./panels/bans.js";
import { busiest } from "./panels/busiest.js";
import { funnel } from "./panels/funnel.js";
import { gateways } from "./panels/gateways.js";
import { health } from "./panels/health.js";
import { holds } from "./panels/holds.js";
import { latency } from "./panels/latency.js";
import { limits } from "./panels/limits.js";
import { orders } from "./panels/orders.js";
import { queues } from "./panels/queues.js";
import { report } from "./panels/report.js";
import { requests } from "./panels/requests.js";
import { rooms } from "./panels/rooms.js";
import { stock } from "./panels/stock.js";
import { languageButton, logo, signIn, takeLinkedToken } from "./sign-in.js";
import { Traffic } from "./traffic.js";

// A view is bands of panels, and polls only the feeds that it names. Its address is #/NAME, with an optional query.
const views = {
  live: {
    title: t("Live"), feeds: ["traffic", "stats", "rooms", "limits"],
    bands: { charts: [requests, orders, gateways], lines: [rooms, queues], catalogue: [stock], details: [funnel, latency, busiest, health] },
  },
  stock: { title: t("Stock"), feeds: [], bands: { catalogue: [stock] } },
  holds: { title: t("Holds"), feeds: [], bands: { whole: [holds] } },
  limits: { title: t("Limits"), feeds: ["stats", "limits"], bands: { whole: [limits], clients: [busiest, bans] } },
  report: { title: t("Report"), feeds: [], bands: { paper: [report] } },
};

function open(who) {
  session.mayOperate = who.role !== "read";
  const poll = (target, every) => new Feed(() => target, every);
  const feeds = { status: poll("status", 1000), sales: poll("sales", 1000), stats: poll("stats", 1000), rooms: poll("rooms", 1000), limits: poll("limits", 2000), traffic: new Traffic() };
  feeds.status.onData(({ now }) => setClock(now));
  const links = Object.entries(views).map(([name, { title }]) => el("a", { href: `#/${name}` }, title));
  const main = el("main"), panels = new Map();
  document.body.append(el("div", { id: "board" }, topBar(who, feeds.status, links), alarms(feeds), main));
  // A panel is made once, and may have show(view, query), which is called for every view, with null if it is not in it.
  for (const make of new Set(Object.values(views).flatMap((view) => Object.values(view.bands).flat()))) panels.set(make, make(feeds));

  const route = () => {
    const [, asked, query] = location.hash.match(/^#\/(\w+)\??(.*)/) ?? [];
    const name = Object.hasOwn(views, asked) ? asked : "live", view = views[name];
    main.replaceChildren(...Object.entries(view.bands).map(([band, makers]) => el(`div.band.${band}`, ...makers.map((make) => panels.get(make)))));
    main.className = name;
    document.title = `${view.title} · Stockgate`;
    for (const link of links) link.ariaCurrent = link.hash === `#/${name}` ? "page" : null;
    for (const [key, feed] of Object.entries(feeds)) feed.run(["status", "sales", ...view.feeds].includes(key));
    for (const node of panels.values()) node.show?.(node.isConnected ? name : null, new URLSearchParams(query));
    scrollTo(0, 0);
  };
  addEventListener("hashchange", route);
  route();
}

function topBar(who, status, links) {
  const connection = el("span", { id: "connection", role: "status" }), time = el("time", { id: "clock", title: t("The ledger's clock") });
  status.onHealth(({ problem, heardAt }) => {
    const offline = heardAt ? t("Offline since {time}. Retrying", { time: clock(onLedgerClock(heardAt)) }) : t("Offline. Retrying");
    put(connection, problem ? offline : t("Connected"), `badge ${problem ? "bad" : "good"}`);
    document.body.classList.toggle("offline", Boolean(problem));
  });
  setInterval(() => status.data && put(time, clock(onLedgerClock(Date.now()))), 250);
  const name = el("span.faint", { id: "who" }, session.mayOperate ? who.name : t("{name}, read-only", who));
  return el("header", { id: "top" }, logo(), el("nav", ...links), connection, name, languageButton(), Object.assign(button("quiet", t("Sign out"), signOut), { id: "sign-out" }), time);
}

document.documentElement.lang = locale;
addEventListener("hashchange", () => takeLinkedToken() && location.reload());
takeLinkedToken();
signIn(open);
