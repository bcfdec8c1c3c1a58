# The texts of the pages, in Simplified Chinese. The keys are those of en.yaml.

# Every page
home: 返回商店
retry: 重试

# The captcha
captcha.heading: 安全验证
captcha.text: 为保证抢购公平，请先完成验证。
captcha.progress: 验证进度
captcha.working: 正在验证您的浏览器，无需任何操作。
captcha.asking: 请完成验证后继续。
captcha.done: 验证通过，正在返回…
captcha.busy: 当前人数较多，稍后将自动重试…
captcha.failed: 验证未能完成，请检查网络后重试。
captcha.cookies: 验证需要使用 Cookie，请允许本站使用 Cookie 后重试。
captcha.bounced: 验证已通过，但商店仍要求验证。请确认已登录并允许 Cookie，然后重试。
captcha.signin: 请先登录商店，然后重试。
captcha.noscript: 验证需要 JavaScript，请启用后刷新本页。

# A queued order
ticket.queued.heading: 订单排队中
ticket.queued.text: 商品已为您保留。本页会自动更新，请勿重复下单。
ticket.unknown.heading: 等待商店确认
ticket.unknown.text: 订单已发出，商品仍为您保留。再次下单前，请先在商店查看您的订单。
ticket.unpaid.heading: 下单成功
ticket.unpaid.text: 如尚未付款，请前往商店完成支付。
ticket.sold.heading: 下单成功
ticket.sold.text: 商店已接受您的订单。
ticket.released.heading: 订单未能完成
ticket.released.text: 订单未被接受或已关闭，商品不再保留。您可以重新下单。
ticket.oversold.heading: 请联系商店
ticket.oversold.text: 订单确认时商品已售罄。
ticket.reply: 商店的回复
