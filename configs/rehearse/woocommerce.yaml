# A guest's checkout on WooCommerce, as the checkout block sends it, with cash on delivery, for stockgate rehearse.
# Put in your own product's path and ID, and an address that your shop sells to.
values:
  nonce: header:Nonce
  token: header:Cart-Token
steps:
  - request: GET /product/launch/
    page: true
  - request: POST /product/launch/
    page: true
    multipart: quantity=1&add-to-cart=1001
  - request: GET /checkout/
    page: true
  - request: GET /wp-json/wc/store/v1/cart
  - request: POST /wp-json/wc/store/v1/checkout
    order: true
    headers: &nonce {Nonce: "{{nonce}}"}
    json: &details >-
      {"payment_method": "cod", "billing_address": {"email": "{{email}}", "first_name": "Test", "last_name": "Buyer",
      "address_1": "1 Test Street", "city": "San Francisco", "state": "CA", "postcode": "94103", "country": "US"}}
spellings:
  - {request: POST /wp-json/wc/store/checkout, headers: *nonce, json: *details}
  - {request: POST /wp-json/wc/store/v1/checkout, headers: {Cart-Token: "{{token}}"}, json: *details}
  - {request: "POST /?rest_route=/wc/store/v1/checkout", headers: *nonce, json: *details}
  - {request: "POST /wp-json/wc/store/v1/cart?rest_route=/wc/store/v1/checkout", headers: *nonce, json: *details}
  - {request: "POST /wp-json/wc/store/v1/checkout?_method=POST", headers: {Nonce: "{{nonce}}", X-HTTP-Method-Override: PUT}, json: *details}
  - request: POST /wp-json/wc/store/v1/batch
    json: >-
      {"requests": [{"path": "/wc/store/v1/checkout", "headers": {"Nonce": "{{nonce}}"}, "body":
      {"payment_method": "cod", "billing_address": {"email": "{{email}}", "first_name": "Test", "last_name": "Buyer",
      "address_1": "1 Test Street", "city": "San Francisco", "state": "CA", "postcode": "94103", "country": "US"}}}]}
