# WooCommerce, unchanged, with the classic checkout or the checkout block. docs/start/shops.md says what it covers.
#
# It needs pretty permalinks at the root of the site, and works with or without HPOS. Keep WooCommerce's own stock
# management on. Put your product's ID under items, and change wp_ if your tables have another prefix.
version: 1
listen: ${LISTEN:-127.0.0.1:8080}
admin: {listen: "${ADMIN_LISTEN:-127.0.0.1:9090}", token: "${ADMIN_TOKEN}"}
ledger: {url: "sqlite:stockgate.db"}
server: {max_body_size: 8MB} # any form can hold an order, so all are read
upstreams:
  shop: {servers: ["${SHOP_URL:-http://127.0.0.1:8081}"], timeout: 30s, max_in_flight: 32} # about as many as PHP has workers

lookups:
  cart: {upstream: shop, get: /wp-json/wc/store/v1/cart, forward: [Cookie, Cart-Token], rows: items, timeout: 10s}
  session: # a row for each session that the request names. Only WordPress can tell which one is valid
    database: &db ${SHOP_DB:-mysql://reader@127.0.0.1:3306/wordpress}
    sql: >-
      SELECT session_key AS id, p.ID AS unpaid, IF(session_key = :cookie AND :token = '-' AND p.ID IS NULL, session_value, NULL) AS data
      FROM wp_woocommerce_sessions LEFT JOIN wp_posts p
      ON p.ID = CAST(GREATEST(0 + SUBSTRING_INDEX(session_value, '"order_awaiting_payment";i:', -1), 0 + SUBSTRING_INDEX(session_value, '"store_api_draft_order";i:', -1)) AS UNSIGNED)
      AND COALESCE((SELECT status FROM wp_wc_orders WHERE id = p.ID), p.post_status) IN ('wc-pending', 'wc-failed')
      WHERE session_key IN (:cookie, (SELECT CONCAT(ID) FROM wp_users WHERE user_login = :login),
      CONVERT(SUBSTRING_INDEX(SUBSTRING_INDEX(FROM_BASE64(:token), '"', 4), '"', -1) USING ascii)) ORDER BY p.ID DESC
    params: # if another WordPress shares the domain, write the cookies' whole names, here and in the route session
      cookie: {from: "cookie:wp_woocommerce_session_*", pattern: '^(\w+)(?:\||$)', default: "-"}
      login: {from: "cookie:wordpress_logged_in_*", pattern: '^[^|]*', default: "-"}
      token: {from: "header:Cart-Token", pattern: '^[\w-]+\.((?:\w{4})+)', default: "-"} # it starts with {"user_id":"ID"
  reused: # the checkout reuses the session's unpaid order while the cart stays the same
    database: *db
    sql: >-
      SELECT order_id AS id FROM wp_wc_order_operational_data WHERE order_id = :id AND cart_hash = :hash
      UNION SELECT post_id FROM wp_postmeta WHERE post_id = :id AND meta_key = '_cart_hash' AND meta_value = :hash
    params: {id: "lookup:session.unpaid", hash: "lookup:cart.header.Cart-Hash"}
  status: # a failed order keeps its units for 15 minutes, because it stays failed while its buyer tries an off-site payment
    database: *db
    sql: >-
      SELECT IF(status = 'wc-failed' AND changed > NOW() - INTERVAL 15 MINUTE, 'wc-pending', status) AS status
      FROM (SELECT COALESCE(o.status, post_status) AS status, COALESCE(date_updated_gmt, post_modified_gmt) AS changed
      FROM wp_posts p LEFT JOIN wp_wc_orders o ON o.id = p.ID WHERE p.ID = :order_id) found
  recent: # the buyer's order, if the reply named none
    database: *db
    timeout: 10s
    sql: >-
      SELECT DISTINCT p.ID AS id FROM wp_woocommerce_order_itemmeta l JOIN wp_woocommerce_order_items i USING (order_item_id)
      JOIN wp_posts p ON p.ID = i.order_id AND post_type LIKE 'shop_order%' LEFT JOIN wp_wc_orders o ON o.id = p.ID
      LEFT JOIN wp_postmeta m ON m.post_id = p.ID AND m.meta_key IN ('_customer_user', '_billing_email')
      WHERE l.meta_key IN ('_product_id', '_variation_id') AND l.meta_value = :sku AND COALESCE(o.status, post_status) <> 'wc-checkout-draft'
      AND COALESCE(date_updated_gmt, post_modified_gmt) >= :since - INTERVAL 5 SECOND AND :buyer IN (CONCAT(o.customer_id), billing_email, m.meta_value)
  ordered: # a refund is a completed order with negative quantities
    database: *db
    sql: >-
      SELECT COALESCE(SUM(q.meta_value), 0) AS units FROM wp_woocommerce_order_itemmeta l JOIN wp_woocommerce_order_items i USING (order_item_id)
      JOIN wp_woocommerce_order_itemmeta q ON q.order_item_id = i.order_item_id AND q.meta_key = '_qty'
      JOIN wp_posts p ON p.ID = i.order_id LEFT JOIN wp_wc_orders o ON o.id = p.ID
      WHERE l.meta_key IN ('_product_id', '_variation_id') AND l.meta_value = :sku AND post_date_gmt >= :since
      AND q.meta_value > 0 AND COALESCE(o.status, post_status) IN ('wc-pending', 'wc-on-hold', 'wc-processing', 'wc-completed')
  payable: # what the order-pay form pays for. A draft still follows its cart, so it has no rows and is refused
    database: *db
    sql: >-
      SELECT i.order_id, l.meta_value AS id, q.meta_value AS quantity
      FROM (SELECT order_id FROM wp_wc_order_operational_data WHERE order_key = :key UNION SELECT ID FROM wp_posts WHERE post_password = :key) k
      JOIN wp_woocommerce_order_items i USING (order_id) JOIN wp_posts p ON p.ID = i.order_id LEFT JOIN wp_wc_orders o ON o.id = p.ID
      JOIN wp_woocommerce_order_itemmeta l ON l.order_item_id = i.order_item_id AND l.meta_key IN ('_product_id', '_variation_id') AND l.meta_value <> '0'
      JOIN wp_woocommerce_order_itemmeta q ON q.order_item_id = i.order_item_id AND q.meta_key = '_qty'
      WHERE COALESCE(o.status, post_status) <> 'wc-checkout-draft'
    params: {key: "query:key"}

limits:
  per-ip: {by: ip, rate: 5/s, burst: 40}

sales:
  launch:
    per_buyer: 1
    items:
      "1001": {total: 100} # a product's ID, not its SKU. For a variable product, list each variation's ID
    orders:
      status: lookup:status.status
      unpaid: [wc-pending, wc-on-hold]
      paid: [wc-processing, wc-completed]
      closed: [wc-cancelled, wc-refunded, wc-failed, trash]
      not_placed: [wc-checkout-draft, missing]
      find: lookup:recent.id
      count: lookup:ordered.units # pauses the sale if orders get in some other way
      restock: true # cash on delivery is wc-processing at once
      every: 5s

# To add a waiting room (docs/crowd/waiting-room.md), uncomment every line that starts with #+.
#+ captchas: {human: {provider: pow, bind: ip}} # a script can have any number of guest sessions, so a place costs a captcha
#+ rooms: {drop: {sale: launch, captcha: human}}

routes:
  - name: other-ways # these would order something other than the cart that the gateway looks up
    match:
      - {path_regex: '^/wp-json/wc/store(/v1)?/checkout/\d'}
      - {path_prefix: /wp-json, has: ["form:rest_route"]}
      - {has: [{from: "form:rest_route", pattern: '(?i)checkout|batch'}]}
      - {path_regex: &checkout '^/wp-json/wc/store(/v1)?/checkout$', has: ["query:session"]}
      - {path_regex: *checkout, has: ["query:_method"]}
      - {path_regex: *checkout, has: ["header:Authorization"]}
      - {path_regex: *checkout, has: ["form:add-to-cart"]}
      - {has: [&classic "form:billing_email", "form:add-to-cart"]} # every classic checkout has this field
      - {has: [*classic], method: POST, path_regex: '^/wp-json/(wc/store|batch)/'}
      - {has: [*classic, "form:cart"]}
      - {has: [*classic, "query:undo_item"]}
      - {has: [*classic, "query:session"]}
      - {has: [*classic, "form:woocommerce_pay"]}
      - {has: [*classic, "header:Cart-Token"]}
    upstream: shop
    filters: [deny]

  - name: block-fields # the block saves its fields with a PUT, which it sends as a POST
    match: {path_regex: *checkout, has: [{from: "header:X-HTTP-Method-Override", pattern: '^PUT$'}]}
    upstream: shop
    filters: [&in-turn {one_at_a_time: {name: cart, by: "lookup:session.id", wait: 30s}}]

  - name: block
    match: {method: POST, path_regex: *checkout}
    upstream: shop
    buyer:
      - &customer {from: "lookup:cart.header.User-ID", absent: ["0"]}
      - &guest {from: "json:billing_address.email", pattern: '^\s*([\w.+''-]+@[A-Za-z0-9-]+(?:\.[A-Za-z0-9-]+)+)\s*$', lower: true}
    order: &order
      <<: &lines {sale: launch, lines: "lookup:cart", sku: "line:id", quantity: "line:quantity", other_items: pass}
      # The first product or variation in the stored cart, so that a loser costs WordPress nothing.
      likely_sku: {from: "lookup:session.data", pattern: '"cart";s:\d+:"a:[1-9].*?_id";i:(\d+);s:(?:12:"variation_id";i:0;|9:"variation")'}
      outcome: find_order # a declined payment names no order, but leaves one open
      order_id: json:order_id
    filters: &guard
      - limit: per-ip
      - stock_check
      - *in-turn
      - payment: {order_id: "lookup:reused.id"} # a winner who comes back needs no new hold, and no pass
      #+ - room: drop
      - stock
    replies: {default: {status: 409, json: {code: "stockgate_{reason}", message: "{message}", data: {status: 409}}}}

  - name: batch # the blocks change the cart in batches. A POST to anything else fails the pattern, and is bad_request
    match: {method: POST, path_regex: '^/wp-json/(wc/store(/v1)?/)?batch'}
    upstream: shop
    buyer: *customer
    order:
      {sale: launch, lines: "json:requests", other_items: pass,
       sku: [{from: "line:method", pattern: '^(POST|PUT|PATCH|DELETE)$', absent: [POST]}, {from: "line:path", pattern: '^/wc/store(?:/v1)?/(cart)(?:[/?]|$)'}]}
    filters: [stock_check, *in-turn]

  - name: order-pay
    match: {method: POST, has: ["form:woocommerce_pay"]}
    upstream: shop
    buyer: ip # only for an order that never had a hold, such as one made in the back office
    order: {<<: *lines, lines: "lookup:payable", outcome: order_status}
    filters: [*in-turn, payment: {order_id: "lookup:payable.order_id"}]

  - name: classic
    match:
      - {has: [{from: "query:wc-ajax", pattern: '(?i)^checkout$|[^\w-]'}]} # the shop cleans tags and spaces out of it
      - {path_regex: '/admin-ajax\.php', has: [&action {from: "query:action", pattern: woocommerce_checkout}]}
      - {path_regex: '/admin-ajax\.php', has: [{<<: *action, from: "form:action"}]}
      - {method: POST, has: ["form:woocommerce_checkout_place_order"]}
    upstream: shop
    buyer: [*customer, {<<: *guest, from: *classic}]
    order: *order
    filters: *guard
    replies: # the checkout page shows messages only with status 200
      default: {status: 200, json: {result: failure, messages: '<ul class="woocommerce-error" role="alert"><li>{message}</li></ul>'}}
      #+ waiting: {json: {result: failure, messages: '<ul class="woocommerce-error" role="alert"><li><a href="{room_url}">Please join the line for this item.</a></li></ul>'}}

  # Visitors wait here. Put in the sale product's own path.
  #+ - {name: sale-page, match: {path_prefix: /product/launch}, upstream: shop, filters: [room: drop, *in-turn]}
  - {name: no-cart, match: {path_regex: '^/wp-(content/|includes/|json/(wp/|wc-|wc/v)|admin/([^a]|admin\.php|async-upload|$))'}, upstream: shop}
  - name: session # any page can change the cart, so it waits for that cart's order
    match: [{has: ["cookie:wp_woocommerce_session_*"]}, {has: ["cookie:wordpress_logged_in_*"]}, {has: ["header:Cart-Token"]}]
    upstream: shop
    filters: [*in-turn]
  - {name: payment-callback, match: [{has: ["query:wc-api"]}, {path_prefix: /wc-api}], upstream: shop, priority: true}
  - {name: rest, upstream: shop}
