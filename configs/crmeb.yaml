# A sale in front of CRMEB, for its H5 pages and its mini program.
#
# Run against CRMEB 4.7.0: docs/start/shops.md has the setup, and what is not covered. Set these, then your items under sales:
#   ADMIN_TOKEN   openssl rand -hex 16
#   SHOP_URL      the web server's own address, which only the gateway can reach
#   SHOP_DB       mysql://user:password@host:3306/crmeb; the primary, with an account that may only SELECT
#   JWT_SECRET    APP_KEY under [APP] in CRMEB's .env. If it has none, add one: the built-in key is public
version: 1
listen: ${LISTEN:-127.0.0.1:8080}

admin:
  listen: ${ADMIN_LISTEN:-127.0.0.1:9090}
  token: ${ADMIN_TOKEN}

ledger:
  url: sqlite:stockgate.db

upstreams:
  shop:
    servers: ["${SHOP_URL:-http://127.0.0.1:8081}"]

pages: {language: zh}

buyer: # the uid. CRMEB reads both headers, in this order
  - jwt: {from: "header:Authori-zation", algorithm: HS256, secret: "${JWT_SECRET}", claim: jti.id}
  - jwt: {from: "header:Authorization", algorithm: HS256, secret: "${JWT_SECRET}", claim: jti.id}

limits:
  per-buyer: {by: buyer, rate: 2/s, burst: 20}

lookups:
  checkout: # The order names only a key. Its items are in the reply of order/confirm, and in CRMEB's cache for 10 minutes
    remember: {key: "json:data.orderKey", fields: [productInfo.product_id, productInfo.id, cart_num], for: 11m}
    rows: data.priceGroup.cartInfo # data.cartInfo also has items that cannot be delivered, and are not ordered
    params: {key: "path:key", owner: buyer} # buyers who confirm in the same millisecond get the same key
  payable: # A cancelled order has no rows, because CRMEB would take its payment
    database: &shop-db ${SHOP_DB:-mysql://reader@127.0.0.1:3306/crmeb}
    sql: >-
      SELECT o.`unique` AS order_key, o.uid, i.cart_num,
        COALESCE(JSON_UNQUOTE(JSON_EXTRACT(i.cart_info, '$.productInfo.product_id')), i.product_id) AS sku
      FROM eb_store_order o JOIN eb_store_order_cart_info i ON i.oid = o.id WHERE o.order_id = :number AND o.is_del = 0
    params: {number: {from: "json:uni", pattern: '^\w+$'}}
  status: # is_del closes an unpaid order, and only hides a paid one
    database: *shop-db
    sql: >-
      SELECT CASE WHEN refund_status = 2 THEN 'refunded' WHEN paid = 1 THEN 'paid' WHEN is_del = 1 THEN 'cancelled' ELSE 'unpaid' END AS state
      FROM eb_store_order WHERE `unique` = :order_id AND uid = :buyer
  ordered: # pid > 0 is a part of an order that was split, whose whole is counted
    database: *shop-db
    sql: >-
      SELECT COALESCE(SUM(i.cart_num), 0) AS units FROM eb_store_order o JOIN eb_store_order_cart_info i ON i.oid = o.id
      WHERE o.add_time >= FLOOR(UNIX_TIMESTAMP(:since)) AND o.pid <= 0 AND o.refund_status <> 2 AND (o.paid = 1 OR o.is_del = 0)
        AND COALESCE(JSON_UNQUOTE(JSON_EXTRACT(i.cart_info, '$.productInfo.product_id')), i.product_id) = :sku

sales:
  launch:
    per_buyer: 1
    items:
      "3": {total: 100} # eb_store_product.id. Keep the shop's own stock at least this high
    orders:
      status: lookup:status.state
      count: lookup:ordered.units
      unpaid: [unpaid]
      paid: [paid]
      closed: [cancelled, refunded]
      not_placed: [missing]
      restock: true
      every: ${POLL_EVERY:-5s}
      pay_within: 125m # raises an alarm if CRMEB's timer fails: a little over its setting order_cancel_time

# To add a waiting room (docs/crowd/waiting-room.md), uncomment every line that starts with #+, and give buyers the link
# to the product's H5 page. The mini program cannot show the room's page, so it would have to join and poll by itself.
#+ captchas: {human: {provider: pow, bind: ip}}
#+ rooms: {drop: {sale: launch, captcha: human}}

routes:
  - name: order
    match: {method: POST, path: "/api/order/create/{key}"}
    upstream: shop
    order:
      sale: launch
      lines: lookup:checkout
      # In a group purchase or a flash sale, id is the activity's. The row's own product_id is whatever the buyer sent.
      sku: [line:productInfo.product_id, line:productInfo.id]
      quantity: line:cart_num
      other_items: pass
      outcome: order_status # CRMEB answers with an error also if it fails after it has saved the order
      order_id: lookup:checkout.key # eb_store_order.unique
      idempotency_key: path:key
    filters:
      - limit: per-buyer
      - stock_check
      #+ - room: drop
      - stock
    cors: &cors {origins: ["*"]} # as CRMEB does
    replies: &replies # the front end needs HTTP 200, shows msg, and sends the buyer to sign in on 110002
      default: {status: 200, json: {status: 400, msg: "{message}"}}
      no_buyer: {json: {status: 110002, msg: "{message}"}}
      #+ waiting: {json: {status: 400, msg: 本商品需要排队，请从活动链接进入}}

  - name: confirm
    match: {method: POST, path: /api/order/confirm}
    upstream: shop
    filters: [limit: per-buyer, remember: checkout]
    cors: *cors
    replies: *replies

  - name: pay
    match: {method: POST, path: /api/order/pay}
    upstream: shop
    buyer: lookup:payable.uid # a friend may pay
    order: {sale: launch, lines: "lookup:payable", sku: "line:sku", quantity: "line:cart_num", other_items: pass, outcome: order_status}
    filters: [payment: {order_id: "lookup:payable.order_key"}]
    cors: *cors
    replies: *replies

  - name: payment-callback
    match: {path_prefix: /api/pay/notify}
    upstream: shop
    priority: true # under overload, a payment is recorded before pages are served

  # Visitors wait here.
  #+ - name: sale-page
  #+   match: {method: GET, path: /pages/goods_details/index, has: [{from: "query:id", pattern: '^3$'}]}
  #+   upstream: shop
  #+   filters: [room: drop]

  - name: rest
    match: {path_prefix: /}
    upstream: shop
