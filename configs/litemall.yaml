# A sale in front of linlinjava/litemall's buyer API, litemall-wx-api.
#
# Not run against a real shop: written from litemall at commit a1ef964a718b. The tests run it against a stand-in. Rehearse on a copy
# of your shop first.
#
# Covers
#   - POST /wx/order/submit, the only call that makes an order: from the cart, "buy now" or a group purchase, with any
#     payment method. Other items sell as before.
#   - Cart changes, which wait while that user's order is under way.
#   - Cancelled, expired and refunded orders: the unit is on sale again.
#   - A cartId that names a deleted row, or another user's. litemall would order it; this refuses it, for every item.
# Does not cover
#   - The back office, or anyone who can reach litemall without passing the gateway.
#   - A cart row with a sale item's goodsId and another item's productId, which litemall allows. It counts as that
#     other item, whose stock and price it takes, though the order shows the sale item's name.
#   - Returns after delivery: the unit stays sold.
#   - The wording in litemall-vue, which shows its own "order failed" for any refusal. The mini program shows errmsg.
#
# Set these, then your items under sales:
#   ADMIN_TOKEN   openssl rand -hex 16
#   SHOP_URL      litemall's own address
#   SHOP_DB       mysql://user:password@host:3306/litemall; the primary, with an account that may only SELECT
#   SHOP_ORIGIN   where litemall-vue is served, if that is another origin
#   JWT_SECRET    SECRET in JwtHelper.java, as it is written. The one in the source is public: change it in the shop
version: 1
listen: ${LISTEN:-127.0.0.1:8080}

admin:
  listen: ${ADMIN_LISTEN:-127.0.0.1:9090}
  token: ${ADMIN_TOKEN}

ledger:
  url: sqlite:stockgate.db

upstreams:
  shop:
    servers: ["${SHOP_URL:-http://127.0.0.1:8082}"]

buyer:
  jwt: {from: "header:X-Litemall-Token", algorithm: HS256, secret: "${JWT_SECRET}", claim: userId, issuer: LITEMALL}

limits:
  per-buyer: {by: buyer, rate: 2/s, burst: 20}

lookups:
  cart: # cartId 0 is all the ticked rows; any other is that row, ticked or not. With no rows, the order is refused
    database: &shop-db ${SHOP_DB:-mysql://reader@127.0.0.1:3306/litemall}
    sql: >-
      SELECT product_id AS sku, number AS quantity FROM litemall_cart
      WHERE user_id = :user AND deleted = 0 AND IF(:id = '0', checked = 1, id = :id)
    params:
      user: buyer
      # Plain numbers only: litemall reads "abc" and null as 0, 7.9 as 7, and wraps a number that is too long.
      id: {from: "json:cartId", pattern: '^(?:0|[1-9]\d{0,8})$'}
  status: # the column deleted is ignored, as it only hides an order
    database: *shop-db
    sql: SELECT order_status FROM litemall_order WHERE id = :order_id
  recent: # add_time is local time. The 12 hours keep an order from being missed in any zone
    database: *shop-db
    sql: >-
      SELECT DISTINCT o.id FROM litemall_order o JOIN litemall_order_goods g ON g.order_id = o.id
      WHERE o.user_id = :buyer AND g.product_id = :sku AND o.add_time >= :since - INTERVAL 12 HOUR
      ORDER BY o.id DESC

sales:
  launch:
    per_buyer: 1
    items:
      "1001": {total: 100} # litemall_goods_product.id. Keep the shop's own stock at least this high
    orders:
      status: lookup:status.order_status
      unpaid: [101]
      paid: [201, 202, 301, 401, 402] # paid, refund asked for, sent, received, taken as received
      closed: [102, 103, 104, 203] # cancelled by the buyer, the timer or the back office; refunded
      restock: true # as litemall does after a refund
      find: lookup:recent.id
      not_placed: [missing]
      every: ${POLL_EVERY:-5s}
      pay_within: 35m # raises an alarm if litemall's timer fails: a little over the setting litemall_order_unpaid

# To add a waiting room (docs/crowd/waiting-room.md), uncomment every line that starts with #+.
# The room's page cannot send the buyer's token, so the front end must join and poll by itself.
#+ rooms: {drop: {sale: launch, by: buyer}}

routes:
  - name: order
    match: {method: POST, path: /wx/order/submit}
    upstream: shop
    order:
      sale: launch
      lines: lookup:cart
      sku: line:sku
      quantity: line:quantity
      other_items: pass
      outcome: # errno 502 is any exception, a lost commit too, and is settled by find
        succeeded: json.errno == 0
        failed: json.errno > 0 && json.errno != 502
      order_id: json:data.orderId
    filters:
      - limit: per-buyer
      - one_at_a_time: {name: cart, by: buyer} # before stock_check, so that an ordinary order takes its turn too
      - stock_check
      #+ - room: drop
      - stock
    cors: &cors {origins: ["${SHOP_ORIGIN:-http://localhost:6255}"]}
    replies: # both front ends need HTTP 200, and send the buyer to log in on errno 501
      default: &failed {status: 200, json: {errno: -1, errmsg: "{message}"}}
      no_buyer: &log-in {json: {errno: 501, errmsg: 请登录}}
      sold_out: {json: {errno: 711, errmsg: 已售罄}}
      not_enough_stock: {json: {errno: 711, errmsg: 库存不足}}
      buyer_limit: {json: {errno: -1, errmsg: 已达限购数量}}
      not_started: {json: {errno: -1, errmsg: 活动尚未开始}}
      ended: {json: {errno: -1, errmsg: 活动已结束}}

  - name: cart
    match:
      - {method: POST, path_prefix: /wx/cart}
      - {method: [GET, HEAD], path: /wx/cart/index} # it deletes the rows of goods that are off sale
    upstream: shop
    filters:
      - one_at_a_time: {name: cart, by: buyer}
    cors: *cors
    replies: {default: *failed, no_buyer: *log-in}

  - name: payment-callback
    match: {method: POST, path: /wx/order/pay-notify}
    upstream: shop
    priority: true # under overload, a payment is recorded before pages are served

  - name: rest
    match: {path_prefix: /}
    upstream: shop
