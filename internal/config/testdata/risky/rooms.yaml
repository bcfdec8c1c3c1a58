ledger: {url: "sqlite:stockgate.db"}
upstreams: {shop: {servers: [http://127.0.0.1:8081]}}
sales: {launch: {items: {a: {total: 1}}}}
rooms:
  drop: {sale: launch}
  unused: {by: ip, per_unit: 3}
routes:
  - {match: {path: /product}, upstream: shop, filters: [room: drop]}
  - {name: checkout, match: {path: /checkout}, upstream: shop, order: {sale: launch, sku: query:sku, outcome: http_status}, filters: [stock]}
  - {match: {path: /app}, upstream: shop, order: {sale: launch, sku: query:sku, outcome: http_status}, filters: [room: drop, stock]}
