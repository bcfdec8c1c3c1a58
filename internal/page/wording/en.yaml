# The texts of the pages, in English. To translate them, copy this file and name the copy under pages.wording.

# Every page
home: Back to the shop
retry: Try again

# The captcha
captcha.heading: A quick check
captcha.text: This keeps the sale fair for everyone.
captcha.progress: Progress of the check
captcha.working: Checking your browser. There is nothing you need to do.
captcha.asking: Please complete the check to go on.
captcha.done: All set. Taking you back…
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
