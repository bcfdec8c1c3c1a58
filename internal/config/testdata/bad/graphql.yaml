ledger: {url: "sqlite:stockgate.db"}
upstreams: {shop: {servers: [http://127.0.0.1:8081]}}
sales: {launch: {items: {a: {total: 1}}}}
routes:
  - {match: {path_prefix: /a, has: ["graphql:place-order", "graphql:mutation.placeOrder", "graphql:buy.0", "graphql:buy..sku"]}, upstream: shop}
  - {match: {path_prefix: /b}, upstream: shop, order: {sale: launch, sku: "graphql:buy"}, filters: [stock_check]}
  - {match: {path_prefix: /c}, upstream: shop, order: {sale: launch, sku: "graphql:buy.sku", quantity: "graphql:add.count"}, filters: [stock_check]}
  - {match: {path_prefix: /d, has: [graphql: buy]}, upstream: shop}
