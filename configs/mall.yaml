# A sale in front of macrozheng/mall's buyer API, mall-portal.
#
# Not run against a real shop: written from mall at commit 74eebe067d4f and its front end, mall-app-web, at 4b640d1d9812. The tests
# run it against a stand-in. Rehearse on a copy of your shop first.
#
# Covers
#   - POST /order/generateOrder, the only call that makes an order, with any payment method. Other items sell as before.
#   - Cart changes, which wait while that member's order is under way.
#   - Unpaid orders: the unit is on sale again once the buyer, the back office or mall's timer closes the order.
# Does not cover
#   - mall-admin, mall-swarm, or anyone who can reach mall-portal without passing the gateway.
#   - Prices and payment. mall takes the price from the buyer's cart row, and any member may call /order/paySuccess.
#   - /cart/update/attr removing another member's row under an order. The hold is then larger than the order.
#   - Refunds: a paid unit stays sold.
#
# Set these, then your items under sales:
#   ADMIN_TOKEN   openssl rand -hex 16
#   SHOP_URL      mall-portal's own address
#   SHOP_DB       mysql://user:password@host:3306/mall; the primary, not a replica, with an account that may only SELECT
#   SHOP_ORIGIN   where the web front end is served, such as https://m.shop.example
#   JWT_SECRET    jwt.secret as mall decodes it: drop all but A-Z a-z 0-9 + / =, then cut to a multiple of 4 characters.
#                 So mall-portal-secret becomes mallportalsecret. That one is public: change it in the shop
version: 1
listen: ${LISTEN:-127.0.0.1:8080}

admin:
  listen: ${ADMIN_LISTEN:-127.0.0.1:9090}
  token: ${ADMIN_TOKEN}

ledger:
  url: sqlite:stockgate.db

upstreams:
  shop:
    servers: ["${SHOP_URL:-http://127.0.0.1:8085}"]

buyer: # the user name
  jwt: {from: "header:Authorization", algorithm: HS512, secret_base64: "${JWT_SECRET}", claim: sub}

limits:
  per-buyer: {by: buyer, rate: 2/s, burst: 20}

lookups:
  cart: # cartIds picks from the member's live rows; an empty, null or absent list picks them all
    database: &shop-db ${SHOP_DB:-mysql://reader@127.0.0.1:3306/mall}
    sql: >-
      SELECT c.product_sku_id AS sku, c.quantity
      FROM ums_member m JOIN oms_cart_item c ON c.member_id = m.id
      WHERE m.username = :member AND c.delete_status = 0 AND (:ids = '[]' OR c.id IN (:ids))
    params:
      member: buyer
      # Whole numbers only: mall reads 7.9 as row 7, and the database would not.
      ids: {from: "json:cartIds", strip: '\s', pattern: '^\[(?:\d{1,15}(?:,\d{1,15})*)?\]$', default: "[]"}
  status: # delete_status is ignored, as it only hides an order
    database: *shop-db
    sql: SELECT status FROM oms_order WHERE id = :order_id
  recent: # create_time is local time. The 12 hours keep an order from being missed in any zone
    database: *shop-db
    sql: >-
      SELECT DISTINCT o.id FROM oms_order o JOIN oms_order_item i ON i.order_id = o.id
      WHERE o.member_username = :buyer AND i.product_sku_id = :sku AND o.create_time >= :since - INTERVAL 12 HOUR
      ORDER BY o.id DESC

sales:
  launch:
    per_buyer: 1
    items:
      "1001": {total: 100} # pms_sku_stock.id. Keep the shop's own free stock at least this high
    orders:
      status: lookup:status.status
      unpaid: [0]
      paid: [1, 2, 3] # to be sent, sent, received
      closed: [4, 5] # closed, void
      find: lookup:recent.id
      not_placed: [missing]
      every: ${POLL_EVERY:-5s}
      pay_within: 125m # raises an alarm if mall's timer fails: a little over oms_order_setting.normal_order_overtime

# To add a waiting room (docs/crowd/waiting-room.md), uncomment every line that starts with #+.
# The room's page cannot send the buyer's token, so the front end must join and poll by itself.
#+ rooms: {drop: {sale: launch, by: buyer}}

routes:
  - name: order
    match: {method: POST, path: /order/generateOrder}
    upstream: shop
    order:
      sale: launch
      lines: lookup:cart
      sku: line:sku
      quantity: line:quantity
      other_items: pass
      outcome: # an HTTP 500 is neither, and is settled by find
        succeeded: status == 200 && json.code == 200
        failed: status in [400, 415] || (status == 200 && json.code in [401, 403, 404, 500])
      order_id: json:data.order.id
    filters:
      - limit: per-buyer
      - one_at_a_time: {name: cart, by: buyer} # before stock_check, so that an ordinary order takes its turn too
      - stock_check
      #+ - room: drop
      - stock
    cors: &cors {origins: ["${SHOP_ORIGIN:-http://localhost:8060}"]}
    replies: # the front end shows message, but only with HTTP 200
      default: &failed {status: 200, json: {code: 500, message: "{message}", data: null}}
      no_buyer: &log-in {json: {code: 401, message: 请重新登录, data: null}}
      sold_out: {json: {code: 500, message: 已售罄, data: null}}
      not_enough_stock: {json: {code: 500, message: 库存不足, data: null}}
      buyer_limit: {json: {code: 500, message: 已达限购数量, data: null}}
      not_started: {json: {code: 500, message: 活动尚未开始, data: null}}
      ended: {json: {code: 500, message: 活动已结束, data: null}}

  - name: cart
    match:
      - {method: POST, path_prefix: /cart}
      - {method: [GET, HEAD], path: /cart/update/quantity}
    upstream: shop
    filters:
      - one_at_a_time: {name: cart, by: buyer}
    cors: *cors
    replies: {default: *failed, no_buyer: *log-in}

  - name: payment-callback
    match: {method: POST, path: /alipay/notify}
    upstream: shop
    priority: true # under overload, a payment is recorded before pages are served

  - name: rest
    match: {path_prefix: /}
    upstream: shop
