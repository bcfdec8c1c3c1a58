upstreams: {shop: {servers: [http://shop]}}
limits:
  per-ip: {by: ip, rate: 1/s}
  per-buyer: {by: buyer, rate: 1/s}
  per-item: {by: path:sku, rate: 1/s}
  per-line: {by: line:sku, rate: 1/s}
sales:
  launch: {per_buyer: 1, items: {1001: {total: 1}}}
routes:
  - name: filters
    upstream: shpo
    filters:
      - limit: per-id
      - limit: per-buyer
      - limit: per-item
      - limit: per-ip
      - limit: per-ip
      - limit:per-ip
      - limit
      - stock_chek
      - stock: launch
      - {limit: per-ip, stock: ~}
      - stock_check
  - name: filters
    upstream: backend
    order: {sale: lunch, sku: line:sku, order_id: query:id, other_items: allow}
  - name: out-of-order
    match: [{path: "/buy/{sku}"}, {path: /buy}]
    upstream: shop
    order: {sale: launch, sku: path:sku, quantity: {from: query:n, default: 0}}
    filters: [stock, limit: per-ip]
  - name: cart
    upstream: shop
    buyer: path:user
    order: {sale: launch, lines: query:items, sku: json:sku, outcome: status}
    filters: [stock]
  - name: bare
    order: {}
    filters: [stock_check]
