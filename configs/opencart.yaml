# OpenCart 3, unchanged. docs/start/shops.md says what it covers, and how to set it up.
#
# Put your product's id under items, and change oc_ if your tables have another prefix.
# SHOP_DB is like mysql://reader:PASSWORD@127.0.0.1:3306/opencart, with an account that may only SELECT.
version: 1
listen: ${LISTEN:-127.0.0.1:8080} # OpenCart's config.php must have the address by which buyers reach this

admin:
  listen: ${ADMIN_LISTEN:-127.0.0.1:9090}
  token: ${ADMIN_TOKEN}

ledger:
  url: sqlite:stockgate.db

upstreams:
  shop:
    servers: ["${SHOP_URL:-http://127.0.0.1:8081}"]
    timeout: 30s

lookups:
  # Confirming buys the session's draft order, whatever the cart now holds. A draft of gift vouchers has product 0.
  draft:
    database: &db ${SHOP_DB:-mysql://reader@127.0.0.1:3306/opencart}
    timeout: 10s # the order tables are MyISAM, so a read waits for every write
    sql: >-
      SELECT o.order_id, o.customer_id, o.email, COALESCE(p.product_id, 0) AS sku, COALESCE(p.quantity, 1) AS quantity
      FROM oc_session s
      JOIN oc_order o ON o.order_id = JSON_VALUE(s.data, '$.order_id')
      LEFT JOIN oc_order_product p ON p.order_id = o.order_id
      WHERE s.session_id = :sid
    params:
      # The shop finds a session in any letter case, and cuts a longer id to 32 characters when it saves one.
      sid: &session {from: "cookie:OCSESSID", pattern: '^[A-Za-z0-9,-]{22,32}$', lower: true}

  # The next two always give product 0, so that a request with nothing to buy, such as a callback, passes.
  # The cart, if the session has chosen a payment method that is not covered.
  paid-elsewhere:
    database: *db
    timeout: 10s
    sql: >-
      SELECT 0 AS sku
      UNION SELECT c.product_id FROM oc_session s
      JOIN oc_cart c ON c.api_id = 0 AND c.customer_id IN (0, JSON_VALUE(s.data, '$.customer_id'))
        AND (c.session_id = s.session_id OR c.customer_id > 0)
      WHERE s.session_id = :sid
        AND JSON_VALUE(s.data, '$.payment_method.code') NOT IN ('cod', 'cheque', 'bank_transfer', 'free_checkout')
    params:
      sid: &any-session {<<: *session, default: none}

  # All that the request could order: the carts of its session, its customer and its API token, and its draft.
  within-reach:
    database: *db
    timeout: 10s
    sql: >-
      SELECT 0 AS sku
      UNION SELECT product_id FROM oc_cart WHERE session_id IN (:sid, :token)
      UNION SELECT c.product_id FROM oc_session s
      JOIN oc_cart c ON c.api_id = 0 AND c.customer_id > 0 AND c.customer_id = JSON_VALUE(s.data, '$.customer_id')
      WHERE s.session_id = :sid
      UNION SELECT p.product_id FROM oc_session s
      JOIN oc_order_product p ON p.order_id = JSON_VALUE(s.data, '$.order_id')
      JOIN oc_order o ON o.order_id = p.order_id
      WHERE s.session_id = :sid
    params:
      sid: *any-session
      token: {from: "query:api_token", strip: '^\s+|\s+$', default: none}

  status:
    database: *db
    timeout: 10s
    sql: SELECT order_status_id AS id FROM oc_order WHERE order_id = :order_id

  shelf:
    database: *db
    sql: SELECT GREATEST(quantity, 0) AS quantity FROM oc_product WHERE product_id = :sku

  # date_added is in the store's time zone. If that is not UTC, write CONVERT_TZ(:since, '+00:00', '+08:00').
  ordered:
    database: *db
    sql: >-
      SELECT COALESCE(SUM(p.quantity), 0) AS units FROM oc_order_product p JOIN oc_order o USING (order_id)
      WHERE p.product_id = :sku AND o.date_added >= :since AND o.order_status_id IN (1, 2, 3, 5, 9, 12, 15)

sales:
  launch:
    per_buyer: 1
    items:
      "40": {total: "lookup:shelf.quantity"} # by product_id; the total is the shop's stock before the first order
    orders:
      status: lookup:status.id
      not_placed: [0] # a draft
      unpaid: [1] # Pending
      paid: [2, 3, 5, 9, 12, 15] # Processing, Shipped, Complete, Canceled Reversal, Reversed, Processed
      closed: [7, 8, 10, 11, 13, 14, 16, missing] # Canceled, Denied, Failed, Refunded, Chargeback, Expired, Voided, deleted
      restock: true # as OpenCart does
      count: lookup:ordered.units # pauses the sale if orders get in some other way
      every: ${POLL_EVERY:-5s}

# To add a waiting room (docs/crowd/waiting-room.md), uncomment every line that starts with #+.
# A script can have any number of guest sessions, so a place costs a captcha.
#+ captchas: {human: {provider: pow, bind: ip}}
#+ rooms: {drop: {sale: launch, captcha: human}}

# OpenCart goes by the route parameter alone, on any method and nearly any path, and drops odd characters from it.
routes:
  - &confirm
    name: confirm
    match:
      has:
        - from: query:route
          strip: &odd '[^A-Za-z0-9_/]'
          pattern: '(?i)^/*extension/+payment/+(?:cod|cheque|bank_transfer)/+confirm(?:/.*)?$'
    upstream: shop
    buyer: # guests all have customer 0
      - {from: "lookup:draft.customer_id", absent: ["0"]}
      - {from: "lookup:draft.email", email: true}
    order:
      sale: launch
      lines: lookup:draft
      sku: line:sku
      quantity: line:quantity
      other_items: pass
      outcome: order_status # the reply does not say whether the order was placed
      order_id: lookup:draft.order_id
      idempotency_key: lookup:draft.order_id # or a double click takes the stock twice
    filters:
      # Every page saves the whole session as it ends, so any of them could swap the draft after its lookup.
      - &in-turn {one_at_a_time: {name: session, by: *session, wait: 30s}}
      #+ - room: drop
      - stock
    replies: # the button follows a redirect. It would show an error only with the HTTP status before it, twice
      default: {status: 200, json: {redirect: "javascript:alert(`{message}`)"}}
      #+ waiting: {json: {redirect: "{room_url}"}}

  - <<: *confirm
    name: confirm-free
    match: {has: [{from: "query:route", strip: *odd, pattern: '(?i)^/*extension/+payment/+free_checkout/+confirm(?:/.*)?$'}]}
    replies: &plain {default: {body: "{message}", content_type: text/plain; charset=utf-8}} # its button takes any 200 for success

  # The last request before an off-site payment: its reply has the provider's form.
  - name: draft
    match:
      has: [{from: "query:route", strip: *odd, pattern: '(?i)^/*checkout/+confirm(?:/.*)?$'}]
    upstream: shop
    buyer: ip # nothing is bought on this route or the next
    order: {sale: launch, lines: "lookup:paid-elsewhere", sku: "line:sku", other_items: pass}
    filters: [*in-turn, stock_check, deny]
    replies: # this is shown in place of the last step
      default: {status: 200, body: '<div class="alert alert-danger">{message}</div>', content_type: text/html; charset=utf-8}
      denied: {body: '<div class="alert alert-danger">A sale item cannot be paid for this way. Please choose another payment method.</div>'}

  - name: other-ways
    match:
      has:
        - from: query:route
          strip: *odd
          pattern: '(?i)^/*(?:extension/+(?:payment/|credit_card/|module/+paypal_smart_button)|api/+order/+(?:add|edit))'
    upstream: shop
    priority: true # payment providers' callbacks come this way
    buyer: ip
    order: {sale: launch, lines: "lookup:within-reach", sku: "line:sku", other_items: pass}
    filters: [*in-turn, stock_check, deny]
    replies: *plain

  # These need not wait their turn, as long as the web server never hands them to PHP, even when they are missing.
  - name: files
    match: {path_regex: '^/(?:image|catalog/view|admin/view)/[^.]*(?:\.[\w-]+)*\.(?:css|js|ico|gif|jpe?g|png|webp)$'}
    upstream: shop

  # Visitors wait here. With SEO URLs, match the product's path as well.
  #+ - name: sale-page
  #+   match: {method: GET, has: [{from: "query:route", pattern: '^product/product$'}, {from: "query:product_id", pattern: '^40$'}]}
  #+   upstream: shop
  #+   filters: [room: drop, *in-turn]

  - name: pages
    upstream: shop
    filters: [*in-turn]
