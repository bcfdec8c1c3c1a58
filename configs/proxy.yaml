# A reverse proxy with rate limits. It needs no database and no Redis.
#
#   stockgate check -c configs/proxy.yaml
#   stockgate serve -c configs/proxy.yaml
#
# Every key is in docs/reference/config.md.
version: 1
listen: 127.0.0.1:8080 # 0.0.0.0:8080 takes connections from other machines

# Behind a load balancer, list it here. Otherwise every client has the balancer's address, and they share one bucket.
# trusted_proxies: [10.0.0.0/8]

upstreams:
  shop:
    servers: ["${SHOP_URL:-http://127.0.0.1:8081}"]

limits:
  # Each address may send 100 requests at once, and 50 a second after that.
  per-ip: {by: ip, rate: 50/s, burst: 100}
  logins: {by: ip, rate: 10/m, burst: 5}
  # One bucket for everybody. A request waits up to a second for its turn before it is refused.
  search: {by: all, rate: 200/s, delay: 1s}

# To add a waiting room (docs/crowd/waiting-room.md), uncomment every line that starts with #+.
# It needs a database, and lets 500 visitors at a time see the pages under /launch.
#+ ledger: {url: "sqlite:stockgate.db"}
#+ captchas: {human: {provider: pow, bind: ip}}
#+ rooms: {drop: {captcha: human, max_active: 500}}

routes: # the first match wins
  - name: login
    match: {method: POST, path: /login}
    upstream: shop
    filters:
      - limit: logins

  - name: search
    match: {path_prefix: /search}
    upstream: shop
    filters: # in this order, so that one greedy client cannot empty the common bucket
      - limit: per-ip
      - limit: search

  #+ - name: launch
  #+   match: {method: GET, path_prefix: /launch}
  #+   upstream: shop
  #+   filters: [limit: per-ip, room: drop]

  - name: rest # no match: everything else
    upstream: shop
    filters:
      - limit: per-ip
