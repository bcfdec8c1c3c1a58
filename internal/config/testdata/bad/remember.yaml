ledger: {url: "sqlite:ledger.db"}
upstreams: {shop: {servers: [http://shop]}}
lookups:
  empty: {remember: {}}
  both: {remember: {key: "cookie:sid", fields: [key, "items[0]"]}, upstream: shop}
  extra: {remember: {key: "json:key", fields: [sku]}, params: {id: "query:id"}}
  asks: {upstream: shop, get: /cart}
  checkout: {remember: {key: "json:key", fields: [sku]}, params: {key: "query:key"}}
sales:
  launch: {items: {a: {total: "lookup:checkout.sku"}}}
routes:
  - {upstream: shop, match: {path: /a}, filters: [remember, remember: asks, remember: checkot]}
  - {upstream: shop, match: {path: /b}, buyer: "lookup:checkout.uid"}
  - upstream: shop
    order: {sale: launch, lines: "lookup:checkout", sku: "line:sku", quantity: "line:count", other_items: pass, outcome: http_status}
    filters: [stock]
