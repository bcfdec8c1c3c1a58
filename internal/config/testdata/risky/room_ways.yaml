ledger: {url: "sqlite:stockgate.db"}
upstreams: {shop: {servers: [http://127.0.0.1:8081]}}
lookups: {status: {upstream: shop, get: "/orders/{order_id}"}}
sales:
  launch: {items: {a: {total: 1}}, orders: {status: "lookup:status.state", unpaid: [new], paid: [paid], closed: [closed]}}
rooms:
  drop: {sale: launch, by: ip}
routes:
  - match: {path: /product}
    upstream: shop
    filters: [room: drop]
    replies: {waiting: {content_type: text/html, body: "<h1>Please wait</h1>"}}
  - name: pay
    match: {path: /pay}
    upstream: shop
    order: {sale: launch, sku: "query:sku", outcome: order_status}
    filters: [payment: {order_id: "query:id"}]
