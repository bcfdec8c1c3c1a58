# A sale whose winners go to RabbitMQ, for an order service that reads a queue.
#
#   export ADMIN_TOKEN=$(openssl rand -hex 16) CONSUMER_TOKEN=$(openssl rand -hex 16)
#   stockgate check -c configs/broker.yaml --connect   # declare the two queues first
#   stockgate serve -c configs/broker.yaml
#
# docs/crowd/queue.md#brokers has the messages, and how the consumer reports back.
version: 1
listen: 127.0.0.1:8080

admin:
  listen: 127.0.0.1:9090
  token: ${ADMIN_TOKEN}
  tokens:
    - {name: order-service, role: shop, token: "${CONSUMER_TOKEN}"}

ledger:
  url: sqlite:stockgate.db

upstreams:
  shop:
    servers: ["${SHOP_URL:-http://127.0.0.1:8081}"]

buyer: header:X-User-Id

brokers:
  orders: {url: "${AMQP_URL:-amqp://127.0.0.1:5672/}", routing_key: orders}
  stock: {url: "${AMQP_URL:-amqp://127.0.0.1:5672/}", routing_key: stock-events}

events: {broker: stock} # optional: every change of stock

sales:
  launch:
    per_buyer: 1
    items:
      "1001": {total: 100}
    orders: {} # a placed order stays unpaid until it is reported paid or closed

# To add a waiting room (docs/crowd/waiting-room.md), uncomment every line that starts with #+.
#+ rooms: {drop: {sale: launch, by: buyer}}

routes:
  - name: order
    match: {method: POST, path: /api/orders}
    upstream: shop
    order:
      sale: launch
      sku: json:sku
      quantity: json:quantity
      queue: {rate: 500/s, broker: orders}
    filters:
      - stock_check
      #+ - room: drop
      - stock

  - name: rest
    match: {path_prefix: /}
    upstream: shop
