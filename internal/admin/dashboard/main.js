// The dashboard starts here. To add a panel, write a file in panels/ and give it a place in layout.
import { call, session, signOut } from "./api.js";
import { $, el, clock } from "./dom.js";
import { Feed } from "./feed.js";
import { alarms } from "./panels/alarms.js";
import { busiest } from "./panels/busiest.js";
import { funnel } from "./panels/funnel.js";
import { gateways } from "./panels/gateways.js";
import { health } from "./panels/health.js";
import { holds } from "./panels/holds.js";
import { latency } from "./panels/latency.js";
import { limits } from "./panels/limits.js";
import { queues } from "./panels/queues.js";
import { requests } from "./panels/requests.js";
import { rooms } from "./panels/rooms.js";
import { stock } from "./panels/stock.js";

const layout = [
  [stock, requests, health],
  [funnel, latency, busiest],
  [limits, holds, gateways],
];

function open(who) {
  session.mayOperate = who.role !== "read";
  $("who").textContent = session.mayOperate ? `Signed in as ${who.name}` : `Signed in as ${who.name}, read-only`;
  const feeds = {
    status: new Feed("status", 1000),
    stats: new Feed("stats", 1000),
    sales: new Feed("sales", 1000),
    rooms: new Feed("rooms", 1000),
    limits: new Feed("limits", 2000),
    gateways: new Feed("gateways", 2000),
  };
  const rows = layout.map((panels) => el("div.band", ...panels.map((panel) => panel(feeds))));
  document.querySelector("main").append(alarms(feeds), rows[0], rooms(feeds), queues(feeds), ...rows.slice(1));
  $("sign-in").hidden = true;
  $("board").hidden = false;
  feeds.status.onHealth(showConnection);
  const tick = () => ($("clock").textContent = clock(Date.now()));
  tick();
  setInterval(tick, 250);
}

function showConnection({ problem, heardAt }) {
  const since = heardAt ? ` since ${clock(heardAt)}` : "";
  $("connection").textContent = problem ? `Offline${since}. Retrying` : "Live";
  $("connection").className = `badge ${problem ? "bad" : "good"}`;
  document.body.classList.toggle("offline", Boolean(problem));
}

async function signIn(token) {
  session.token = token;
  try {
    if (!/^[\x20-\x7e]+$/.test(token)) throw new Error("A token has only ASCII letters, digits and punctuation.");
    const who = await call("GET", "whoami");
    if (who.role === "shop") throw new Error("A shop's token cannot watch the sale. Use one with the role read or operate.");
    sessionStorage.setItem("token", token);
    $("token").value = "";
    if ($("board").hidden) open(who);
  } catch (error) {
    prompt(error.status === 401 ? "The gateway does not know this token." : error.message);
  }
}

function prompt(problem) {
  $("sign-in-problem").textContent = problem;
  $("sign-in").hidden = false;
  $("token").focus();
}

// A token in the link must not stay in the address bar, where a whole room can read it.
function takeLinkedToken() {
  const linked = location.hash.match(/^#token=(.+)/)?.[1];
  if (!linked) return false;
  history.replaceState(null, "", location.pathname);
  try {
    sessionStorage.setItem("token", decodeURIComponent(linked));
  } catch {
    sessionStorage.setItem("token", linked); // it has a bare percent sign
  }
  return true;
}

$("sign-in").onsubmit = (event) => {
  event.preventDefault();
  signIn($("token").value.trim());
};
$("sign-out").onclick = signOut;
onhashchange = () => takeLinkedToken() && location.reload();

takeLinkedToken();
const kept = sessionStorage.getItem("token");
if (kept) signIn(kept);
else prompt("");
