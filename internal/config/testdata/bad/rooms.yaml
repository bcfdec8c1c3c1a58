upstreams: {shop: {servers: [http://127.0.0.1:8081]}}
sales:
  launch: {items: {a: {total: 1}}}
  other: {items: {b: {total: 1}}}
rooms:
  drop: {sale: lunch, captcha: human, by: form:email, max_active: 0}
  a.b: {by: buyer, claim_within: 10}
  side: {sale: other, by: ip}
replies: {sold_out: {redirect: "{room_url}"}}
routes:
  - {match: {path: /a}, upstream: shop, filters: [room, room: dorp]}
  - {match: {path: /paid}, upstream: shop, priority: true, filters: [room: drop]}
  - {match: {path: /b}, upstream: shop, order: {sale: launch, sku: query:sku, outcome: http_status}, filters: [room: side, stock]}
