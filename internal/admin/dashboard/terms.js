// The gateway's own names for things, in plain words. A name that is missing here is shown as it is.
import { t } from "./language.js";

const named = (table) => (name) => table[name] ?? name.replaceAll("_", " ");

// states gives a hold's state its name and its colour.
export const states = {
  queued: [t("Queued"), ""],
  sending: [t("Sending"), ""],
  unknown: [t("Unknown"), "bad"],
  unpaid: [t("Unpaid"), "warn"],
  sold: [t("Sold"), "good"],
  released: [t("Released"), "faint"],
  oversold: [t("Oversold"), "bad"],
};

export const causeOf = named({
  claimed: t("The gateway reserved the units"),
  payment: t("The gateway reserved the units when the buyer came to pay"),
  payment_failed: t("The payment failed, and the order may still be open at the shop"),
  dispatched: t("The order left the queue for the shop"),
  published: t("The order was handed to the broker"),
  waited_too_long: t("The order waited too long in the queue, and was never sent"),
  unreadable: t("The queued order could not be read, and was never sent"),
  shop_said_yes: t("The shop accepted the order"),
  shop_said_no: t("The shop declined the order"),
  never_sent: t("The order could not be sent to the shop"),
  no_clear_answer: t("The shop gave no clear answer, so it may have the order"),
  commit_lost: t("The ledger's answer was lost, so the order was never sent"),
  ledger_restored: t("The ledger was restored, so the order may have been sent"),
  sender_gone: t("The gateway stopped while it was sending the order"),
  duplicate_order: t("The shop answered with the order id of another hold"),
  second_order: t("The shop made a second order for one hold"),
  order_status: t("The order's status changed at the shop"),
  paid: t("The buyer paid"),
  closed: t("The shop cancelled or refunded the order"),
  found: t("The order was found at the shop"),
  not_placed: t("The shop turned out not to have the order"),
  expired: t("The buyer did not pay in time"),
  units_freed: t("Units came free for this order"),
  operator: t("An operator settled it"),
  operator_unpaid: t("An operator released an unpaid order"),
  operator_paid: t("An operator released a paid order"),
});

export const reasonOf = named({
  sold_out: t("Sold out"),
  not_enough_stock: t("Too few units left"),
  waiting: t("Sent to the waiting room"),
  rate_limited: t("Too many requests"),
  captcha_required: t("No captcha solved"),
  denied: t("Banned or denied"),
  buyer_limit: t("Over the limit per buyer"),
  not_started: t("Before the start"),
  ended: t("After the end"),
  paused: t("During a pause"),
  busy: t("The shop was busy"),
  unavailable: t("Orders could not be taken"),
  shop_unreachable: t("The shop was unreachable"),
  outcome_unknown: t("The shop gave no clear answer"),
  in_progress: t("An earlier order was in progress"),
  no_buyer: t("Not signed in"),
  bad_request: t("Unreadable request"),
  too_large: t("Request too large"),
  no_route: t("No such address"),
  not_in_sale: t("Item not in the sale"),
  idempotency_mismatch: t("Key used for another order"),
});

const alarmTitles = named({
  oversold: t("Oversold orders"),
  drift: t("The shop has more orders than the ledger"),
  shortfall: t("The shop has fewer orders than the ledger"),
  ledger_restored: t("The ledger lost commits"),
  unknown_holds: t("Orders with an unknown outcome"),
  max_unknown: t("Too many unknown orders"),
  queue_stuck: t("A queue is stuck"),
  unreported: t("Orders without a report"),
  events_behind: t("Events are behind"),
  overdue: t("Payments are overdue"),
  unlisted_status: t("An order's status is not listed"),
  lookup_failing: t("Order lookups are failing"),
  cancel_failing: t("Cancelling is failing"),
  count_unread: t("The shop's count cannot be read"),
  total_unread: t("A total cannot be read"),
  ledger_down: t("The ledger is down"),
  ledger_not_durable: t("The ledger could lose commits"),
  other_ledger: t("Another ledger sells this sale"),
  shop_failing: t("The shop is failing"),
  orders_declined: t("The shop declines nearly all orders"),
  orders_failing: t("Nearly all orders fail"),
  gateway_lost: t("A gateway has vanished"),
  db_lock: t("Redis is unreachable"),
  redis_script_failing: t("A Redis script is failing"),
  config_refused: t("The config file was refused"),
  certificate: t("A certificate is invalid"),
  room_failing: t("A waiting room stands still"),
  captcha_failing: t("The captcha is failing"),
  shadow: t("An order route is in shadow"),
  total_differs: t("The file's total is ignored"),
  unguarded: t("An item is not guarded"),
});

export const alarmTitle = (kind, status) => (kind === "db_lock" && status.db_lock_forced ? t("An operator switched Redis off") : alarmTitles(kind));

// What can become of an order that took a hold, or should have.
export const orderOutcomes = [
  { field: "placed", name: t("Placed"), colour: "green" },
  { field: "declined", name: t("Declined"), colour: "red", title: t("The shop declined the order") },
  { field: "unknown", name: t("Unknown"), colour: "amber", title: t("The shop gave no clear answer, so it may have the order") },
  { field: "failed", name: t("Not sent"), colour: "pink", title: t("The order could not be sent to the shop") },
];

export const addressOf = (gateway) => gateway.address ?? gateway.host;
