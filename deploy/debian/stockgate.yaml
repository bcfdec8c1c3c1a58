# yaml-language-server: $schema=/usr/share/stockgate/stockgate.schema.json
#
# This file passes every request to the shop. To guard a sale, follow /usr/share/doc/stockgate/docs/start/guide.md.
# Saving it reloads the gateway. Variables come from stockgate.env, and change only at a restart.
version: 1
listen: 127.0.0.1:8080 # 0.0.0.0:80 takes connections from other machines

# Behind a balancer or a web server, list it here. Otherwise every client has its address.
# trusted_proxies: [127.0.0.1/32]

admin:
  listen: 127.0.0.1:9090
  token: ${ADMIN_TOKEN}

# The service can write only under /var/lib/stockgate. Keep this line when you copy a recipe.
ledger:
  url: sqlite:/var/lib/stockgate/stockgate.db

upstreams:
  shop:
    servers: ["${SHOP_URL:-http://127.0.0.1:8081}"]

routes:
  - name: rest
    upstream: shop
