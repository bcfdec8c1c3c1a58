# A guest's checkout at Medusa, for stockgate rehearse. Set REHEARSE_API_KEY to a publishable key, and put in your sale
# item's handle and a country that you ship to. The region must offer manual payment.
values:
  api_key: secret
headers:
  X-Publishable-Api-Key: "{{api_key}}"
steps:
  - request: GET /store/regions
    find: {region: "json:regions.0.id"}
  - request: GET /store/products?handle=launch
    find: {variant: "json:products.0.variants.0.id"}
  - request: POST /store/carts
    json: '{"region_id":"{{region}}","email":"{{email}}","shipping_address":{"country_code":"de"},"items":[{"variant_id":"{{variant}}","quantity":1}]}'
    find: {cart: "json:cart.id"}
  - request: GET /store/shipping-options?cart_id={{cart}}
    find: {shipping: "json:shipping_options.0.id"}
  - request: POST /store/carts/{{cart}}/shipping-methods
    json: '{"option_id":"{{shipping}}"}'
  - request: POST /store/payment-collections
    json: '{"cart_id":"{{cart}}"}'
    find: {collection: "json:payment_collection.id"}
  - request: POST /store/payment-collections/{{collection}}/payment-sessions
    order: true # this takes the hold
    headers: {Cookie: "_medusa_cart_id={{cart}}"} # for the waiting room
    json: '{"provider_id":"pp_system_default"}'
  - request: POST /store/carts/{{cart}}/complete
spellings:
  - request: POST /store/carts/{{cart}}/complete
