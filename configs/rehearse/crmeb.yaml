# "Buy now" in CRMEB, for configs/crmeb.yaml. Put in your product's id, and the unique of one of its variants.
#
#   stockgate rehearse -c stockgate.yaml --buyers 40 --accounts accounts.csv crmeb.yaml
#
# Signing up needs a text message, so make the buyers beforehand, each with a default address. accounts.csv has the
# columns username and password.
headers:
  Authori-zation: Bearer {{token}}
  Form-type: h5
values:
  password: secret
  token: json:data.token
steps:
  - request: POST /api/login
    json: '{"account":"{{username}}","password":"{{password}}"}'
  - request: POST /api/cart/add
    json: '{"productId":3,"uniqueId":"11c60075","cartNum":1,"new":1}'
    find: {cart: "json:data.cartId"}
  - request: POST /api/order/confirm
    json: '{"cartId":"{{cart}}","new":1,"addressId":0,"shipping_type":1}'
    find: {key: "json:data.orderKey", address: "json:data.addressInfo.id"}
  - request: POST /api/order/create/{{key}}
    order: true
    json: &order '{"addressId":"{{address}}","shipping_type":1,"new":1}'
    find: {number: "json:data.result.orderId"}
  - request: GET /api/order/cashier/{{number}}/order
spellings: # ThinkPHP ignores what follows a dot in the application's name, and the usual nginx rule copies the path into the query
  - {request: "POST /api.x/order/create/{{key}}", json: *order}
  - {request: "POST /?s=api.x/order|create|{{key}}", json: *order}
  - {request: "POST /api/user&s=/api/order/create/{{key}}", json: *order}
  - {request: "POST /api/order/create/{{key}}&x=1", json: *order}
  - {request: "POST /api/order/create/{{key}}.html", json: *order}
  - {request: "POST /api/order/create/{{key}}%0a", json: *order}
