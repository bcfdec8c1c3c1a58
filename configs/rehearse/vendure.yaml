# A guest's checkout at Vendure, for stockgate rehearse. Put in your sale item's variant id, a country that you ship
# to, and the code of a payment method that needs no card.
values:
  token: header:vendure-auth-token
headers:
  Authorization: Bearer {{token}}
steps:
  - request: POST /shop-api
    json: '{"query":"mutation { addItemToOrder(productVariantId: 1, quantity: 1) { __typename } }"}'
  - request: POST /shop-api
    json: '{"query":"mutation { setCustomerForOrder(input: {emailAddress: \"{{email}}\", firstName: \"Test\", lastName: \"Buyer\"}) { __typename } }"}'
  - request: POST /shop-api
    json: '{"query":"mutation { setOrderShippingAddress(input: {streetLine1: \"Street 1\", countryCode: \"DE\"}) { __typename } }"}'
  - request: POST /shop-api
    json: '{"query":"{ eligibleShippingMethods { id } }"}'
    find: {shipping: "json:data.eligibleShippingMethods.0.id"}
  - request: POST /shop-api
    json: '{"query":"mutation { setOrderShippingMethod(shippingMethodId: \"{{shipping}}\") { __typename } transitionOrderToState(state: \"ArrangingPayment\") { __typename } }"}'
  - request: POST /shop-api
    order: true
    json: '{"query":"mutation { addPaymentToOrder(input: {method: \"standard-payment\", metadata: {}}) { __typename } }"}'
spellings:
  - request: POST /shop-api
    json: '{"query":"mutation { transitionOrderToState(state: \"PaymentSettled\") { __typename } }"}'
