upstreams:
  shop: {servers: ["http://@SHOP@"], max_in_flight: @CONNECTIONS@}

buyer: header:X-User-Id

sales:
  plain: {per_buyer: 1, items: {"1": {total: @UNITS@}}}
  room: {per_buyer: 1, items: {"2": {total: @UNITS@}}, starts: 2099-01-01T00:00:00Z} # until everyone has joined

rooms:
  drop: {sale: room, by: buyer, rate: @RATE@/m, join_rate: 1000000/s} # the whole crowd has one address

routes:
  - match: {method: POST, path: "/plain/{sku}"}
    upstream: shop
    order: {sale: plain, sku: "path:sku", outcome: http_status}
    filters: [stock_check, stock]
  - match: {method: POST, path: "/room/{sku}"}
    upstream: shop
    order: {sale: room, sku: "path:sku", outcome: http_status}
    filters: [stock_check, room: drop, stock]
  - {match: {path_prefix: /room}, upstream: shop, filters: [room: drop]}
  - {upstream: shop}
