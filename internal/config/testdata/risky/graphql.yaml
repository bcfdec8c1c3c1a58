ledger: {url: "sqlite:stockgate.db"}
upstreams: {shop: {servers: [http://127.0.0.1:8081]}}
sales: {launch: {items: {a: {total: 1}}}}
routes:
  - {match: {path: /graphql, has: "graphql:a"}, upstream: shop, filters: [deny]}
  - {match: {has: "graphql:b"}, upstream: shop, filters: [deny]}
  - match: {path_prefix: /graphql, has: "graphql:buy"}
    upstream: shop
    order: {sale: launch, sku: "graphql:buy.sku", outcome: {succeeded: json.data.buy != nil, failed: json.data.buy == nil}}
    filters: [stock]
