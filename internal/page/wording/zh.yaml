# The texts of the pages, in Simplified Chinese. The keys are those of en.yaml.

# Every page
home: 返回商店
retry: 重试

# Refusals, by reason. A page shows the heading and the text. The message is the {message} of replies.
back: 返回上一页
reference: 参考编号：
wait.for: 还需等待
wait.starts: 开售时间
wait.wave: 下一轮开售时间
wait.left: 距开售还有
wait.over: 现在可以重试了。
captcha_required.link: 去验证
in_progress.link: 查看订单进度

sold_out.heading: 已售罄
sold_out.text: 商品已被抢完。如有订单取消或超时未付款，库存会重新放出，您可以稍后再来看看。
sold_out.message: 该商品已售罄。

sold_out.wave.heading: 本轮已抢完
sold_out.wave.text: 别灰心，还有下一轮。开售后请重新下单。

not_enough_stock.heading: 库存不足
not_enough_stock.text: 剩余库存少于您要购买的数量，请返回减少数量后再试。
not_enough_stock.message: 库存不足，请减少购买数量。

not_started.heading: 抢购尚未开始
not_started.text: 您来早了，请在开售后再下单。
not_started.message: 抢购尚未开始。

ended.heading: 抢购已结束
ended.text: 本场活动已停止下单。如您已下单，可返回商店查看订单。
ended.message: 抢购已结束。

ended.overdue.heading: 支付已超时
ended.overdue.text: 该订单未在规定时间内支付，商品将重新开放购买。
ended.overdue.message: 该订单已超过支付时限。

paused.heading: 抢购已暂停
paused.text: 商店暂时停止接单，请稍后再试。
paused.message: 抢购已暂停。

buyer_limit.heading: 您已购买过该商品
buyer_limit.text: 再次下单将超出每人限购数量。请返回商店查看订单，如尚未付款请尽快支付。
buyer_limit.message: 已超出每人限购数量。

buyer_limit.quantity.heading: 超出限购数量
buyer_limit.quantity.text: 该商品每人限购，请返回减少数量后再试。
buyer_limit.quantity.message: 超出每人限购数量，请减少购买数量。

not_in_sale.heading: 该商品未参加本场抢购
not_in_sale.text: 请返回商店，选择参加活动的商品。
not_in_sale.message: 该商品未参加本场抢购。

rate_limited.heading: 操作太频繁
rate_limited.text: 请稍等片刻再试，反复刷新不会更快。
rate_limited.message: 操作太频繁，请稍后再试。

waiting.heading: 请排队等候
waiting.text: 本次抢购需要排队，轮到您时即可继续。
waiting.message: 请排队等候。
waiting.link: 去排队

waiting.taken.heading: 该名额已被他人使用
waiting.taken.text: 另一位买家已用它下单。请重新排队获取您自己的名额。
waiting.taken.message: 该名额已被其他买家使用，请重新排队。

room.unread.heading: 排队服务暂时不可用
room.unread.text: 这是我们的问题。已有的排队位置会保留，请稍后再试。
room.unread.message: 排队服务暂时不可用，已有的位置会保留。

busy.heading: 当前人数较多
busy.text: 本次请求未能提交，请稍后再试。
busy.message: 当前人数较多，请稍后再试。

unavailable.heading: 暂时无法下单
unavailable.text: 系统暂时不可用，本次请求未能提交，请稍后再试。
unavailable.message: 暂时无法下单，请稍后再试。

unavailable.misconfigured.heading: 此功能暂时无法使用
unavailable.misconfigured.text: 商店的设置有误，重试无法解决，请联系商家。
unavailable.misconfigured.message: 商店的设置有误，无法处理本次请求，请联系商家。

shop_unreachable.heading: 暂时无法连接商店
shop_unreachable.text: 本次请求未发出，您可以放心重试。
shop_unreachable.message: 暂时无法连接商店，本次请求未发出。

outcome_unknown.heading: 商店没有响应
outcome_unknown.text: 如果您刚才在下单，订单可能已经生成。请先返回商店查看订单，避免重复下单。
outcome_unknown.message: 商店没有响应。如果您刚才在下单，请先查看订单，避免重复下单。

in_progress.heading: 订单正在处理中
in_progress.text: 请勿重复下单，稍后可返回商店查看订单。
in_progress.message: 订单正在处理中，请勿重复下单。

in_progress.other.heading: 请稍候
in_progress.other.text: 您的上一个请求还在处理中。如果刚才已下单，请先查看订单再重试。
in_progress.other.message: 您的上一个请求还在处理中，请稍后再试。

idempotency_mismatch.heading: 该页面已提交过
idempotency_mismatch.text: 此前已用它提交过另一笔订单，请返回商店重新下单。
idempotency_mismatch.message: 该请求已用于另一笔订单，请重新下单。

idempotency_mismatch.changed.heading: 订单内容已变更
idempotency_mismatch.changed.text: 当前商品与为您保留的商品不一致，请返回改回原商品和数量后再支付。
idempotency_mismatch.changed.message: 订单商品与保留的商品不一致，请改回后再支付。

no_buyer.heading: 请先登录
no_buyer.text: 请返回商店登录后再试。
no_buyer.message: 请先登录。

no_buyer.expired.heading: 请重新登录
no_buyer.expired.text: 登录已失效，请返回商店重新登录后再试。
no_buyer.expired.message: 登录已失效，请重新登录。

captcha_required.heading: 请先完成验证
captcha_required.text: 为保证抢购公平，请完成验证后再试。
captcha_required.message: 请先完成安全验证。

denied.heading: 请求被拒绝
denied.text: 如有疑问，请联系商店并提供下方的参考编号。
denied.message: 请求被拒绝。

no_route.heading: 页面不存在
no_route.text: 请检查链接是否正确，或返回商店。
no_route.message: 页面不存在。

bad_request.heading: 提交未成功
bad_request.text: 提交的内容不完整或无法识别，请返回检查后再试。
bad_request.message: 提交的内容有误，请检查后再试。

bad_request.quantity.heading: 请选择购买数量
bad_request.quantity.text: 请返回填写正确的数量，例如 1。
bad_request.quantity.message: 请选择购买数量。

bad_request.stale_form.heading: 表单未提交
bad_request.stale_form.text: 您填写的内容已失效，请返回重新提交。
bad_request.stale_form.message: 请重新提交表单。

bad_request.unknown_cart.heading: 未找到结算信息
bad_request.unknown_cart.text: 结算信息可能已过期。如果您刚才已下单，请返回商店查看订单；否则请重新结算。
bad_request.unknown_cart.message: 结算信息已失效，请查看订单或重新结算。

bad_request.empty_cart.heading: 没有可下单的商品
bad_request.empty_cart.text: 购物车是空的或已失效。如果您刚才已下单，请返回商店查看订单。
bad_request.empty_cart.message: 没有可下单的商品。如果您刚才已下单，请查看订单。

too_large.heading: 提交的内容过大
too_large.text: 请返回，减少文字或换用较小的文件后再试。
too_large.message: 提交的内容过大。

ticket.missing.heading: 未找到该订单
ticket.missing.text: 链接不完整或已失效，请返回商店查看订单。
ticket.missing.message: 未找到该排队记录。

ticket.unread.heading: 暂时无法查询订单
ticket.unread.text: 您的订单不受影响，请勿重复下单，稍后再查询即可。
ticket.unread.message: 您的订单不受影响，请稍后再查询。

# The captcha
captcha.heading: 安全验证
captcha.text: 为保证抢购公平，请先完成验证。
captcha.progress: 验证进度
captcha.working: 正在验证您的浏览器，无需任何操作。
captcha.asking: 请完成验证后继续。
captcha.done: 验证通过，正在返回…
captcha.form.text: 为保证抢购公平，请先完成验证。您填写的内容已保留，验证通过后会自动提交。
captcha.form.done: 验证通过，正在提交…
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

# 排队等候室
room.outside.heading: 访问此页面需要排队
room.outside.text: 加入队列，轮到您时即可进入。
room.early.heading: 您已参加抽签
room.early.text: 开售前到场的每个人机会均等，无需抢先或刷新。请保持此页面打开。
room.waiting.heading: 正在排队
room.waiting.text: 轮到您时页面会自动跳转。刷新页面或锁屏都不会丢失您的位置。
room.admitted.heading: 轮到您了
room.admitted.text: 正在进入商店…
room.expired.heading: 您的时间已到
room.expired.text: 还有其他人在等候，每次进入都有时间限制。您可以重新排队。
room.sold_out.heading: 已售罄
room.sold_out.text: 商品已全部售出，无需继续等候。感谢您的耐心等待。
room.ended.heading: 活动已结束
room.ended.text: 现在无需排队。
room.join: 加入队列
room.continue: 继续
room.position: 您的排队号
room.ahead: 前面还有
room.wait: 预计等待
room.wait.unknown: 暂时未知
room.wait.soon: 不到 1 分钟
room.wait.minutes: 约 {n} 分钟
room.wait.hours: 2 小时以上
room.item: 商品
room.available: 剩余
room.held: 待付款
room.paused: 商家暂停了放行，您的位置会保留。
room.all_held: 剩余商品均已被下单但尚未付款。如有订单取消，队列会继续前进。
room.next_wave: 本批商品已抢完，下一批开售时队列会继续前进。
room.unlikely: 排在您前面的人数多于剩余库存，轮到您之前可能售罄。
room.kept: 您填写的内容已保留，轮到您时会为您提交。
room.kept.noscript: 未启用 JavaScript，请不时点击“继续”查看是否轮到您。
room.offline: 暂时无法连接，已有的排队位置会保留。正在重试…
room.limited: 您所在的网络有很多人正在加入，稍后自动重试…
room.cookies: 排队位置保存在 Cookie 中。请允许本站使用 Cookie 后重试。
room.signin: 请先登录商店，再回来排队。
room.draw: 核验抽签
room.draw.number: 您的抽签号：
room.draw.seed_hash: 随机种子的 SHA-256：
room.draw.seed: 随机种子：
room.draw.entrants: 参加抽签人数：
