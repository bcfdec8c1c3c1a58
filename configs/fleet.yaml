# A fleet: run any number of gateways on this one file. They share a PostgreSQL ledger, and Redis behind Sentinel.
#
#   export ADMIN_TOKEN=$(openssl rand -hex 16)
#   export LEDGER_URL=postgres://stockgate:PASSWORD@db.internal/shop
#   export REDIS_URL=redis://stockgate:PASSWORD@10.0.0.1:26379
#   stockgate serve -c configs/fleet.yaml
#
# Every key is in docs/reference/config.md. Cluster, TLS and a minimal ACL are in docs/install/redis.md.
version: 1
listen: 127.0.0.1:8080

admin:
  listen: 127.0.0.1:9090
  token: ${ADMIN_TOKEN}

# Every gateway must name the same ledger. Its tables start with stockgate_, so it can be the shop's own database.
ledger:
  url: ${LEDGER_URL:-postgres://stockgate@127.0.0.1:5432/shop}

# While the sentinels choose a new master the sale goes on, in DB-lock mode.
redis:
  url: ${REDIS_URL:-redis://127.0.0.1:26379} # a sentinel's address, with the master's user and password
  addresses: [127.0.0.1:26380, 127.0.0.1:26381] # the other sentinels
  sentinel:
    master: mymaster
  # tls: {ca_file: ca.pem} # with rediss://

upstreams:
  shop:
    servers: ["${SHOP_URL:-http://127.0.0.1:8081}"]
    timeout: 10s
    max_in_flight: 16 # for each gateway: the shop gets this number times the number of gateways

# check warns that a client can write this header itself: have your login proxy set it.
buyer: header:X-User-Id

limits:
  per-ip: {by: ip, rate: 20/s, burst: 40} # each gateway counts alone, which costs no call to Redis
  per-buyer: {by: buyer, rate: 120/m, burst: 4, shared: true} # one bucket for the fleet

sales:
  launch:
    per_buyer: 1
    items:
      "1001": {total: 100}
      "1002": {total: 50000, shards: 4} # a counter split over four keys; it helps in a Cluster, where they spread over the nodes

# To add a waiting room (docs/crowd/waiting-room.md), uncomment every line that starts with #+.
#+ rooms: {drop: {sale: launch, by: buyer}}

routes: # the first match wins
  - name: order
    match: {method: POST, path: /api/orders}
    upstream: shop
    order:
      sale: launch
      sku: json:sku
      quantity: json:quantity
      outcome: http_status
      order_id: json:order_id
    filters:
      - limit: per-ip
      - stock_check # before the shared limit, so that a sold-out item costs no call to Redis
      - limit: per-buyer
      #+ - room: drop
      - stock

  - name: rest
    match: {path_prefix: /}
    upstream: shop
