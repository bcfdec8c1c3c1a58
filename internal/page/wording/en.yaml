# The texts of the pages, in English. To translate them, copy this file and name the copy under pages.wording.

# Every page
home: Back to the shop
retry: Try again

# Refusals, by reason. A page shows the heading and the text. The message is the {message} of replies.
back: Go back
reference: "Reference:"
wait.for: You can try again in
wait.starts: The sale starts on
wait.wave: More go on sale on
wait.left: Time until then
wait.over: You can try again now.
captcha_required.link: Continue
in_progress.link: See your order

sold_out.heading: Sold out
sold_out.text: All units have been taken. If an order is cancelled or not paid, its units go back on sale, so you may want to look again later.
sold_out.message: This item is sold out.

sold_out.wave.heading: Sold out for now
sold_out.wave.text: This batch has gone, but another is coming. Order again when it goes on sale.

not_enough_stock.heading: Not that many are left
not_enough_stock.text: Fewer units are left than you asked for. Go back and choose a smaller quantity.
not_enough_stock.message: Fewer units are left than you asked for.

not_started.heading: The sale has not started yet
not_started.text: You are a little early. Come back and order when it starts.
not_started.message: The sale has not started yet.

ended.heading: The sale has ended
ended.text: It takes no more orders. If you ordered in time, you will find your order in the shop.
ended.message: The sale has ended.

ended.overdue.heading: The time to pay is over
ended.overdue.text: This order was not paid in time, so its items are going back on sale.
ended.overdue.message: The time to pay for this order is over.

paused.heading: The sale is paused
paused.text: The shop has stopped taking orders for a while. Please try again later.
paused.message: The sale is paused.

buyer_limit.heading: You already have one
buyer_limit.text: You have ordered this item before, and this order would take you past the limit per buyer. Look at your orders in the shop, and pay if you have not yet.
buyer_limit.message: This order would take you past the limit per buyer.

buyer_limit.quantity.heading: That is more than one buyer may have
buyer_limit.quantity.text: This item has a limit per buyer. Go back and choose a smaller quantity.
buyer_limit.quantity.message: This order would take you past the limit per buyer.

not_in_sale.heading: This item is not in the sale
not_in_sale.text: Go back to the shop, and choose one of the items on sale.
not_in_sale.message: This item is not in the sale.

rate_limited.heading: Too many requests
rate_limited.text: Please wait a moment before you try again. Trying faster does not help.
rate_limited.message: Too many requests. Please wait a moment.

waiting.heading: Please wait for your turn
waiting.text: There is a line for this sale. You can go on when it is your turn.
waiting.message: Please wait in line for your turn.
waiting.link: Go to the line

waiting.taken.heading: This turn was somebody else's
waiting.taken.text: Another buyer has already ordered with it. Join the line for a turn of your own.
waiting.taken.message: This pass serves another buyer. Join the line for a pass of your own.

room.unread.heading: The line cannot be reached right now
room.unread.text: The problem is on our side. If you have a place in the line, you keep it. Please try again shortly.
room.unread.message: The line cannot be reached right now. If you have a place, you keep it.

busy.heading: The shop is busy
busy.text: Many people are here at once, and this request did not get through. Please try again shortly.
busy.message: The shop is busy. Please try again.

unavailable.heading: Orders cannot be taken right now
unavailable.text: The problem is on our side, and this request did not get through. Please try again shortly.
unavailable.message: Orders cannot be taken right now. Please try again.

unavailable.misconfigured.heading: This part of the shop is not working
unavailable.misconfigured.text: A setting on our side is wrong, so trying again will not help. Please tell the shop.
unavailable.misconfigured.message: A setting on our side is wrong, so this request cannot be handled. Please tell the shop.

shop_unreachable.heading: The shop could not be reached
shop_unreachable.text: Nothing was sent to it, so it is safe to try again.
shop_unreachable.message: The shop could not be reached. Nothing was sent to it.

outcome_unknown.heading: The shop did not answer
outcome_unknown.text: If you were placing an order, it may have gone through. Look at your orders in the shop before you try again.
outcome_unknown.message: The shop did not answer. If you placed an order, look for it before you try again.

in_progress.heading: Your order is still being placed
in_progress.text: There is no need to order again. Wait a moment, then look at your orders in the shop.
in_progress.message: Your order is still being placed.

in_progress.other.heading: One moment, please
in_progress.other.text: Another request of yours is still being handled. If that was an order, look at your orders before you try again.
in_progress.other.message: Another request of yours is still being handled. Please try again.

idempotency_mismatch.heading: This form has already been used
idempotency_mismatch.text: It was sent before with a different order. Go back to the shop, and start a new order.
idempotency_mismatch.message: This idempotency key was used for a different order.

idempotency_mismatch.changed.heading: Your order has changed
idempotency_mismatch.changed.text: Other items were reserved for this order. Go back, choose those items again, and then pay.
idempotency_mismatch.changed.message: This order has changed since its items were reserved.

no_buyer.heading: Please sign in first
no_buyer.text: Go back to the shop and sign in, then try again.
no_buyer.message: Please sign in first.

no_buyer.expired.heading: Please sign in again
no_buyer.expired.text: Your sign-in has expired or is not valid. Go back to the shop and sign in, then try again.
no_buyer.expired.message: Your sign-in has expired or is not valid. Please sign in again.

captcha_required.heading: A quick check first
captcha_required.text: This keeps the sale fair for everyone. Pass the check, then try again.
captcha_required.message: Please solve the captcha first.

denied.heading: This request is not allowed
denied.text: If you think that this is a mistake, contact the shop and give it the reference below.
denied.message: This request is not allowed.

no_route.heading: Page not found
no_route.text: There is nothing at this address. Check the link, or go back to the shop.
no_route.message: There is nothing at this address.

bad_request.heading: That did not go through
bad_request.text: Something was missing or could not be read. Go back, check what you entered, and try again.
bad_request.message: The request could not be read.

bad_request.quantity.heading: Please choose a quantity
bad_request.quantity.text: Go back and enter a whole number, such as 1.
bad_request.quantity.message: Please choose a quantity.

bad_request.stale_form.heading: Nothing was sent
bad_request.stale_form.text: Your form could not be kept any longer. Go back and submit it again.
bad_request.stale_form.message: Please submit the form again.

bad_request.unknown_cart.heading: Your cart was not found
bad_request.unknown_cart.text: It may have expired. If you have just ordered, look at your orders in the shop. Otherwise open your cart and check out again.
bad_request.unknown_cart.message: Your cart was not found, and may have expired. Please look at your orders, or check out again.

bad_request.empty_cart.heading: There is nothing to order
bad_request.empty_cart.text: Your cart is empty, or has expired. If you have just ordered, look at your orders in the shop.
bad_request.empty_cart.message: There is nothing to order. If you have just ordered, look at your orders.

too_large.heading: That is too much to send
too_large.text: Go back, and try again with less text or a smaller file.
too_large.message: The request is too large.

ticket.missing.heading: This order was not found
ticket.missing.text: The link is incomplete or too old. Look at your orders in the shop.
ticket.missing.message: There is no such ticket.

ticket.unread.heading: Your order cannot be shown right now
ticket.unread.text: The order itself is not affected, so do not order again. Look again in a moment.
ticket.unread.message: Your order is not affected. Ask about this ticket again in a moment.

# The captcha
captcha.heading: A quick check
captcha.text: This keeps the sale fair for everyone.
captcha.progress: Progress of the check
captcha.working: Checking your browser. There is nothing you need to do.
captcha.asking: Please complete the check to go on.
captcha.done: All set. Taking you back…
captcha.form.text: This keeps the sale fair for everyone. What you submitted is kept, and is sent as soon as you pass.
captcha.form.done: All set. Sending what you submitted…
captcha.busy: It is busy right now. Trying again in a moment…
captcha.failed: The check did not go through. Make sure you are online, then try again.
captcha.cookies: The check needs a cookie. Allow cookies for this site, then try again.
captcha.bounced: You passed, but the shop keeps asking. Make sure you are signed in and allow cookies, then try again.
captcha.signin: Sign in to the shop first, then try again.
captcha.noscript: The check needs JavaScript. Turn it on, then reload this page.

# A queued order
ticket.queued.heading: Your order is in the queue
ticket.queued.text: Your items are held for you. This page updates by itself, so there is no need to order again.
ticket.unknown.heading: Waiting for the shop to confirm
ticket.unknown.text: Your order was sent, and your items are still held. Look at your orders in the shop before you order again.
ticket.unpaid.heading: Your order is placed
ticket.unpaid.text: If you have not paid yet, pay in the shop to keep it.
ticket.sold.heading: Your order is placed
ticket.sold.text: The shop has taken your order.
ticket.released.heading: Your order did not go through
ticket.released.text: It was not taken or has been closed, and the items are no longer held. You can try again.
ticket.oversold.heading: Please contact the shop
ticket.oversold.text: Your order was confirmed after the items had run out.
ticket.reply: Reply from the shop

# The waiting room
room.outside.heading: There is a line for this page
room.outside.text: Join it, and you will be let in when it is your turn.
room.early.heading: You are in the draw
room.early.text: Everyone who is here before the start has the same chance, so there is no need to hurry or reload. Keep this page open.
room.waiting.heading: You are in line
room.waiting.text: This page moves on by itself when it is your turn. You keep your place if you reload it or your screen turns off.
room.admitted.heading: It is your turn
room.admitted.text: Taking you to the shop…
room.expired.heading: Your time is up
room.expired.text: Others are waiting, so each turn lasts only so long. You can join the line again.
room.sold_out.heading: Sold out
room.sold_out.text: Every unit has been sold, so there is nothing to wait for. Thank you for your patience.
room.ended.heading: The sale has ended
room.ended.text: There is no line any more.
room.join: Join the line
room.continue: Continue
room.position: Your number in line
room.ahead: Ahead of you
room.wait: Estimated wait
room.wait.unknown: Not known
room.wait.soon: Under a minute
room.wait.minutes: About {n} min
room.wait.hours: Over 2 hours
room.item: Item
room.available: Left
room.held: Not paid yet
room.paused: The shop has paused the line for now. You keep your place.
room.all_held: All remaining units are in orders that are not paid yet. If any come back, the line moves on.
room.next_wave: This batch has gone. The line moves on when the next one goes on sale.
room.unlikely: There are more people ahead of you than units left, so it may sell out before your turn.
room.kept: What you entered is kept, and will be sent when it is your turn.
room.kept.noscript: Without JavaScript, press Continue from time to time to see whether it is your turn.
room.offline: The line cannot be reached right now. If you have a place, you keep it. Trying again…
room.limited: Many people are joining from your network. Trying again in a moment…
room.cookies: Your place is kept in a cookie. Allow cookies for this site, then try again.
room.signin: Sign in to the shop first, then come back to join the line.
room.draw: Check the draw
room.draw.number: "Your entry:"
room.draw.seed_hash: "SHA-256 of the seed:"
room.draw.seed: "Seed:"
room.draw.entrants: "Entries in the draw:"
