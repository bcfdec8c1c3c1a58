# A guest's checkout on OpenCart 4, with flat-rate shipping and cash on delivery, for stockgate rehearse.
# Put in your own product_id, and an address that your shop ships to.
steps:
  - request: GET /index.php?route=product/product&product_id=40
    page: true
  - request: POST /index.php?route=checkout/cart.add
    form: product_id=40&quantity=1
  - request: GET /index.php?route=checkout/checkout
    page: true
  - request: POST /index.php?route=checkout/register.save
    form: account=0&customer_group_id=1&firstname=Test&lastname=Buyer&email={{email}}&shipping_company=&shipping_address_1=1+Test+Street&shipping_address_2=&shipping_city=London&shipping_postcode=N1+1AA&shipping_country_id=222&shipping_zone_id=3553
  - request: GET /index.php?route=checkout/shipping_method.quote
  - request: POST /index.php?route=checkout/shipping_method.save
    form: shipping_method=flat.flat
  - request: GET /index.php?route=checkout/payment_method.getMethods
  - request: POST /index.php?route=checkout/payment_method.save
    form: payment_method=cod.cod
  - request: GET /index.php?route=checkout/confirm.confirm
  - request: GET /index.php?route=extension/opencart/payment/cod.confirm
    order: true
  - request: GET /index.php?route=checkout/success
    page: true
spellings:
  - request: GET /index.php?route=extension/opencart/payment/c.od.confirm
  - request: GET /index.php?route=extension/opencart/payment/cod..confirm
  - request: GET /index.php?route=extension/opencart/payment/c_od.confirm
  - request: GET /index.php?route=extension/opencart/payment/c|od|confirm
  - request: GET /index.php?route=extension/opencart/payment/c%257Cod.confirm
