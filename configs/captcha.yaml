# A flash sale behind a captcha: the built-in proof of work, which needs no outside service.
#
#   stockgate serve -c configs/captcha.yaml
#   curl -i 127.0.0.1:8080/api/orders -H 'X-User-Id: 42' -H 'Content-Type: application/json' -d '{"sku": 1001}'
#
# That order is refused because it has no token. A browser earns one at http://127.0.0.1:8080/_stockgate/captcha/human,
# also before the sale opens. Every key is in docs/reference/config.md; outside providers are in docs/crowd/captcha.md#outside-providers.
version: 1
listen: 127.0.0.1:8080

ledger:
  url: sqlite:captcha.db # also keeps the secret that signs tokens

# With several gateways, add redis: without it a token can be spent once at each of them.

upstreams:
  shop:
    servers: ["${SHOP_URL:-http://127.0.0.1:8081}"]

# check warns that a client can write this header itself: have your login proxy set it.
buyer: header:X-User-Id

captchas:
  human:
    provider: pow
    difficulty: 500000 # hashes for one token, on average
    bind: ip # the token is no use from another address; or buyer, if the browser's every request names the buyer
    valid_for: 5m
    uses: 1

  # A proof of work makes each try cost time, but it does not tell a person from a script. For that, put one of these in its place:
  #
  # human: {provider: turnstile, site_key: "${SITE_KEY}", secret: "${CAPTCHA_SECRET}", hostnames: [shop.example], bind: ip}
  # human: {provider: hcaptcha, site_key: "${SITE_KEY}", secret: "${CAPTCHA_SECRET}", bind: ip}
  #
  # reCAPTCHA v2, and v3, which action selects:
  # human: {provider: recaptcha, site_key: "${SITE_KEY}", secret: "${CAPTCHA_SECRET}", bind: ip}
  # human: {provider: recaptcha, site_key: "${SITE_KEY}", secret: "${CAPTCHA_SECRET}", action: checkout, min_score: 0.5, bind: ip}
  #
  # GeeTest v4, with its captcha_id and captcha_key:
  # human: {provider: geetest, site_key: "${SITE_KEY}", secret: "${CAPTCHA_SECRET}", bind: ip}

limits:
  per-ip: {by: ip, rate: 20/s, burst: 40}

sales:
  launch:
    per_buyer: 1
    items:
      "1001": {total: 100}

# To add a waiting room (docs/crowd/waiting-room.md), uncomment every line that starts with #+.
#+ rooms: {drop: {sale: launch, by: buyer}}

routes:
  - name: order
    match: {method: POST, path: /api/orders}
    upstream: shop
    order:
      sale: launch
      sku: json:sku
      quantity: {from: "json:quantity", default: 1}
      outcome: http_status
      order_id: json:order_id
    filters:
      - limit: per-ip
      - stock_check # before the captcha, so that an order too early or too late spends no token
      #+ - room: drop
      - captcha: human
      - stock
    replies:
      # Shape this as the shop's own "go to this page" reply, and its front end follows it unchanged.
      captcha_required: {status: 403, json: {error: "{message}", redirect: "{captcha_url}"}}

  - name: rest
    upstream: shop
