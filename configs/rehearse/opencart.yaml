# A guest's checkout on OpenCart 3, with flat-rate shipping and cash on delivery, for stockgate rehearse.
# Put in your own product_id, and an address that your shop ships to.
steps:
  - request: GET /index.php?route=product/product&product_id=40
    page: true
  - request: POST /index.php?route=checkout/cart/add
    form: product_id=40&quantity=1
  - request: POST /index.php?route=checkout/guest/save
    form: customer_group_id=1&firstname=Test&lastname=Buyer&email={{email}}&telephone=5550100&company=&address_1=1+Test+Street&address_2=&city=London&postcode=N1+1AA&country_id=222&zone_id=3553&shipping_address=1
  - request: GET /index.php?route=checkout/shipping_method
  - request: POST /index.php?route=checkout/shipping_method/save
    form: shipping_method=flat.flat&comment=
  - request: GET /index.php?route=checkout/payment_method
  - request: POST /index.php?route=checkout/payment_method/save
    form: payment_method=cod&comment=&agree=1
  - request: GET /index.php?route=checkout/confirm
  - request: GET /index.php?route=extension/payment/cod/confirm
    order: true
  - request: GET /index.php?route=checkout/success
    page: true
spellings:
  - request: GET /?route=extension/payment/cod/confirm
  - request: GET //index.php?route=extension/payment/cod/confirm
  - request: GET /index.php?%72oute=extension/payment/cod/confirm
  - request: GET /index.php?+route=extension/payment/cod/confirm
  - request: GET /index.php?route=extension/payment/cod/CONFIRM
  - request: GET /index.php?route=extension/payment/cod/confirm/x/y
