buyer: header:X-User-Id
upstreams:
  shop: {servers: ["http://127.0.0.1:@BACKEND_PORT@"]}

sales:
  bench: {per_buyer: 1, items: {"1001": {total: 1}}}
  later: {items: {"2001": {total: 100}}, starts: 2099-01-01T00:00:00Z}

rooms: # the whole load has one address
  anyone: {sale: later, join_rate: 1000000/s}
  buyers: {sale: later, join_rate: 1000000/s, by: buyer}

routes:
  - match: {method: POST, path: /backend/order}
    upstream: shop
    order: {sale: bench, sku: "json:sku", quantity: "json:quantity", outcome: http_status, order_id: "json:order_id"}
    filters: [stock_check, stock]
  - {upstream: shop, filters: [room: anyone, room: buyers]}
