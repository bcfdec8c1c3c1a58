# WooCommerce: a flash sale behind the classic checkout or the checkout block.
#
# Run against a real WooCommerce 10.0.2 on WordPress 6.8.2, with cash on delivery: 40 buyers made 5 orders for 5 units.
# Rehearse on a copy of yours. It needs pretty permalinks, orders in the wc_orders tables (HPOS), and the prefix wp_.
# Without HPOS those tables are empty, so the gateway sees no order, and a cancelled unit never goes back on sale.
#
#   export ADMIN_TOKEN=$(openssl rand -hex 16) SHOP_URL=http://127.0.0.1:8081
#   export SHOP_DB=mysql://reader:PASSWORD@127.0.0.1:3306/wordpress
#
# Guards    ?wc-ajax=checkout, the same through admin-ajax.php, and POST /wp-json/wc/store[/v1]/checkout; for guests and
#           customers, by cookie or Cart-Token, with any payment method that starts there.
# Denies    For sale items: the checkout form without JavaScript, and the order-pay form.
#           For every item: a checkout in a batch or by ?rest_route=, the Store API's /checkout/{id}, and an order that
#           changes the cart as well or has an Authorization header. /wp-json/batch/v1 takes only cart calls.
# Misses    Orders made by a plugin's own endpoint (many express-pay buttons), the back office, the REST API with a key,
#           or agentic checkout; a cart that a plugin, a slow page or a determined client changes during its order.
#           The count below pauses the sale when it sees such orders. Keep WooCommerce's own stock management on too.
# Note      WordPress is asked for the cart twice for each order and each change to a cart, and once for each loser.
#           Guests with an empty cart take turns by their address, so set trusted_proxies behind a load balancer.
#           A guest is an e-mail address, so per_buyer is only as strong as that: turn guest checkout off.
#           A buyer who leaves an off-site payment keeps the unit, and cannot try again, until the order is cancelled.
#           Set "Hold stock (minutes)" low, and WooCommerce cancels it.
version: 1
listen: 127.0.0.1:8080

admin:
  listen: 127.0.0.1:9090
  token: ${ADMIN_TOKEN}

ledger:
  url: sqlite:stockgate.db

server:
  max_body_size: 8MB # any form can hold an order, so all are read. A larger upload is searched while it is forwarded

upstreams:
  shop:
    servers: ["${SHOP_URL:-http://127.0.0.1:8081}"]
    timeout: 30s # a checkout waits for the payment provider
    max_in_flight: 32 # about as many as PHP has workers

lookups:
  cart:
    upstream: shop
    get: /wp-json/wc/store/v1/cart
    forward: [Cookie, Cart-Token]
    rows: items
    timeout: 10s

  # The id of the session that has the cart, whichever cookie or token led to it. The shop names it in its Cart-Token.
  # A new visitor gets another id at every request, so a guest with an empty cart has no row here.
  session:
    database: &db ${SHOP_DB:-mysql://reader@127.0.0.1:3306/wordpress}
    sql: >-
      SELECT id FROM (SELECT CONVERT(SUBSTRING_INDEX(SUBSTRING_INDEX(FROM_BASE64(:payload), '"', 4), '"', -1) USING ascii) AS id) token
      WHERE id REGEXP '^[0-9]+$'
      OR EXISTS (SELECT 1 FROM wp_woocommerce_sessions WHERE session_key = token.id AND session_value LIKE '%"cart";%')
    params: # the payload starts with {"user_id":"ID", and a customer's ID is a number
      payload: {from: "lookup:cart.header.Cart-Token", pattern: '^[\w-]+\.((?:\w{4})+)'}

  status:
    database: *db
    sql: SELECT status FROM wp_wc_orders WHERE id = :order_id

  # An order whose reply was lost. A new try reuses an older order, so this goes by its last change.
  recent:
    database: *db
    sql: >-
      SELECT o.id FROM wp_wc_orders o
      JOIN wp_woocommerce_order_items i ON i.order_id = o.id
      JOIN wp_woocommerce_order_itemmeta p ON p.order_item_id = i.order_item_id AND p.meta_key IN ('_product_id', '_variation_id')
      WHERE p.meta_value = :sku AND o.type = 'shop_order' AND o.status <> 'wc-checkout-draft' AND o.date_updated_gmt >= :since
      AND (CAST(o.customer_id AS CHAR) = :buyer OR LOWER(o.billing_email) = :buyer) ORDER BY o.id

  ordered:
    database: *db
    sql: >-
      SELECT COALESCE(SUM(q.meta_value), 0) AS units FROM wp_wc_orders o
      JOIN wp_woocommerce_order_items i ON i.order_id = o.id
      JOIN wp_woocommerce_order_itemmeta p ON p.order_item_id = i.order_item_id AND p.meta_key IN ('_product_id', '_variation_id')
      JOIN wp_woocommerce_order_itemmeta q ON q.order_item_id = i.order_item_id AND q.meta_key = '_qty'
      WHERE p.meta_value = :sku AND o.type = 'shop_order' AND o.date_created_gmt >= :since
      AND o.status IN ('wc-on-hold', 'wc-processing', 'wc-completed')

  # What the order-pay form would pay for. A draft is payable too, but still follows its cart: it has no rows here.
  payable:
    database: *db
    sql: >-
      SELECT p.meta_value AS id FROM wp_wc_order_operational_data d
      JOIN wp_wc_orders o ON o.id = d.order_id AND o.status <> 'wc-checkout-draft'
      JOIN wp_woocommerce_order_items i ON i.order_id = o.id
      JOIN wp_woocommerce_order_itemmeta p ON p.order_item_id = i.order_item_id AND p.meta_key IN ('_product_id', '_variation_id')
      WHERE d.order_key = :order_key AND p.meta_value <> '0'
    params: {order_key: "query:key"}

limits:
  per-ip: {by: ip, rate: 5/s, burst: 40}

sales:
  launch:
    # starts: 2027-01-01T10:00:00+08:00
    per_buyer: 1
    items:
      "1001": {total: 100} # a product's ID, not its SKU. For a variable product, list each variation's ID
    orders:
      status: lookup:status.status
      unpaid: [wc-pending, wc-on-hold]
      paid: [wc-processing, wc-completed]
      closed: [wc-cancelled, wc-refunded, wc-failed, trash] # a failed order is paid again only through a guard
      not_placed: [wc-checkout-draft, missing]
      find: lookup:recent.id
      count: lookup:ordered.units
      restock: true # cash on delivery is wc-processing at once
      every: 5s

# To add a waiting room (docs/crowd/waiting-room.md), uncomment every line that starts with #+.
# A script can have any number of guest sessions, so a place costs a captcha.
#+ captchas: {human: {provider: pow, bind: ip}}
#+ rooms: {drop: {sale: launch, captcha: human}}

routes:
  - name: other-ways
    match:
      - {path_regex: '(?i)/wp-json/wc/store(/v\d+)?/checkout/\d'}
      - {has: [{from: "query:rest_route", pattern: '(?i)checkout|batch'}]}
      - {has: [{from: "form:rest_route", pattern: '(?i)checkout|batch'}]}
      # Requests for two of the shop's handlers at once. Only /wp-json/ is sure to read Cart-Token.
      - {path_regex: '(?i)/wp-json/', has: ["query:wc-ajax"]}
      - {path_regex: '(?i)/wp-json/', has: ["query:rest_route"]}
      - {path_regex: '(?i)/wp-json/', has: ["form:woocommerce_checkout_place_order"]}
      - {has: ["header:Cart-Token", "query:rest_route"]}
      - {has: ["header:Cart-Token", "query:wc-ajax"]}
      - {has: ["header:Cart-Token", "form:woocommerce_checkout_place_order"]}
      - {has: ["header:Cart-Token"], path_regex: '(?i)/admin-ajax\.php'}
      - {has: ["form:woocommerce_pay", "query:wc-ajax"]}
      - {has: ["form:woocommerce_pay", "form:woocommerce_checkout_place_order"]}
      - {has: ["form:woocommerce_pay"], path_regex: '(?i)/wp-json/|/admin-ajax\.php'}
    upstream: shop
    filters: [deny]

  # A failed payment leaves an order that this form could pay for, after its units have gone back on sale.
  - name: order-pay
    match: {method: POST, has: ["form:woocommerce_pay"]}
    upstream: shop
    buyer: ip # no hold is taken here
    order: {sale: launch, lines: "lookup:payable", sku: "line:id", other_items: pass, after_end: pass}
    filters:
      - stock_check
      - one_at_a_time: &changing {name: cart, by: "lookup:session.id", wait: 30s} # any request can change the cart too
      - deny

  - name: classic
    match:
      - {has: [{from: "query:wc-ajax", pattern: '(?i)^checkout$|[^\w-]'}]} # the shop cleans tags and spaces out of it
      - {path_regex: '(?i)/admin-ajax\.php', has: [{from: "query:action", pattern: 'woocommerce_checkout'}]}
      - {path_regex: '(?i)/admin-ajax\.php', has: [{from: "form:action", pattern: 'woocommerce_checkout'}]}
    upstream: shop
    buyer: &classic-buyer
      - &customer {from: "lookup:cart.header.User-ID", absent: ["0"]}
      - {from: "form:billing_email", pattern: &email '^\s*([\w.+''-]+@[A-Za-z0-9-]+(?:\.[A-Za-z0-9-]+)+)\s*$', lower: true}
    order:
      <<: &lines {sale: launch, lines: "lookup:cart", sku: "line:id", quantity: "line:quantity", other_items: pass}
      outcome:
        succeeded: json.result == "success"
        failed: json.result == "failure"
      order_id:
        - json:order_id
        - {from: "json:redirect", pattern: 'order-received[/=](\d+)'} # a free order's reply has no order_id
    filters:
      - limit: per-ip
      - stock_check
      - one_at_a_time: &ordering
          name: cart
          by:
            # No value fits this pattern, so a request with one of these, in its query or form, is bad_request.
            # Each would make the shop order something other than the cart that was looked up.
            - {from: "query:add-to-cart", pattern: '^$'}
            - {from: "query:undo_item", pattern: '^$'}
            - {from: "query:update_cart", pattern: '^$'}
            - {from: "query:apply_coupon", pattern: '^$'}
            - {from: "query:proceed", pattern: '^$'}
            - {from: "query:session", pattern: '^$'}
            - {from: "query:_method", pattern: '^$'}
            - {from: "header:Authorization", pattern: '^$'}
            - lookup:session.id
      #+ - room: drop
      - stock
    replies:
      default: # the checkout page shows messages only with status 200
        status: 200
        json: {result: failure, messages: '<ul class="woocommerce-error" role="alert"><li>{message}</li></ul>'}
      #+ waiting: {json: {result: failure, messages: '<ul class="woocommerce-error" role="alert"><li><a href="{room_url}">Please join the line for this item.</a></li></ul>'}}

  # Without JavaScript a refusal is a whole page, which cannot be told apart from an error.
  - name: plain-form
    match: {method: POST, has: ["form:woocommerce_checkout_place_order"]}
    upstream: shop
    buyer: *classic-buyer
    order: {<<: *lines, after_end: pass}
    filters: [limit: per-ip, stock_check, one_at_a_time: *ordering, deny]

  # The block saves its fields with a PUT, which it sends as a POST. That places no order.
  - name: block-fields
    match:
      path_regex: &checkout '(?i)/wp-json/wc/store(/v\d+)?/checkout'
      has: [{from: "header:X-HTTP-Method-Override", pattern: '^PUT$'}]
    upstream: shop
    filters: [one_at_a_time: *ordering]

  - name: block
    match: {method: POST, path_regex: *checkout}
    upstream: shop
    buyer:
      - *customer
      - {from: "json:billing_address.email", pattern: *email, lower: true}
    order:
      <<: *lines
      outcome:
        succeeded: status in [200, 202] && json.payment_result.payment_status in ["success", "pending"]
        failed: status >= 400 && status < 500
      order_id: json:order_id
    filters:
      - limit: per-ip
      - stock_check
      - one_at_a_time: *ordering
      #+ - room: drop
      - stock
    replies: &api-error
      default:
        status: 409
        json: {code: "stockgate_{reason}", message: "{message}", data: {status: 409}}

  # The blocks change the cart in batches, so these cannot be denied. Each entry is read as a line instead:
  # a POST to anything but the cart fails the pattern, and the batch is bad_request.
  - name: batch
    match: {method: POST, path_regex: '(?i)/wp-json/(wc/store(/v\d+)?/)?batch'}
    upstream: shop
    buyer: *customer
    order:
      sale: launch
      lines: json:requests
      sku:
        - {from: "line:method", pattern: '^(POST|PUT|PATCH|DELETE)$', absent: [POST]}
        - {from: "line:path", pattern: '^/wc/store(?:/v\d+)?/(cart)(?:[/?]|$)'}
      other_items: pass
    filters: [stock_check, one_at_a_time: *changing]
    replies: *api-error

  # Whatever changes a cart waits for that cart's order.
  - name: cart
    match:
      - {method: [POST, PUT, PATCH, DELETE], path_regex: '(?i)/wp-json/wc/store(/v\d+)?/cart'}
      - {path_regex: '(?i)/checkout-link'} # /checkout-link/?products=1001:1 fills the cart
      - {has: ["query:checkout-link"]}
      - {has: ["form:checkout-link"]}
      - {has: [{from: "query:rest_route", pattern: '(?i)/cart/'}]}
      - {has: [{from: "form:rest_route", pattern: '(?i)/cart/'}]}
      - {has: [{from: "query:wc-ajax", pattern: '^(add_to|remove_from)_cart$'}]}
      - {has: [{from: "query:action", pattern: '^woocommerce_(add_to|remove_from)_cart$'}]}
      - {has: [{from: "form:action", pattern: '^woocommerce_(add_to|remove_from)_cart$'}]}
      - {has: ["query:add-to-cart"]}
      - {has: ["form:add-to-cart"]}
      - {has: [{from: "form:update_cart", pattern: .}]}
      - {has: [{from: "form:apply_coupon", pattern: .}]}
      - {has: [{from: "form:proceed", pattern: .}]}
      - {has: ["query:remove_item"]}
      - {has: ["query:undo_item"]}
      - {has: ["query:order_again"]}
      - {has: [{from: "query:session", pattern: .}]}
    upstream: shop
    filters: [one_at_a_time: *changing]

  # Keep it below the guards. Add the path of a payment plugin that takes its webhooks under /wp-json.
  - name: payment-callback
    match:
      - {has: ["query:wc-api"]}
      - {path_prefix: /wc-api}
    upstream: shop
    priority: true # under overload, a payment is recorded before pages are served

  # Visitors wait here. Put in the sale product's own path.
  #+ - name: sale-page
  #+   match: {method: GET, path_prefix: /product/launch}
  #+   upstream: shop
  #+   filters: [room: drop]

  - name: rest
    upstream: shop
