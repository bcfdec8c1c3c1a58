secret: 0123456789abcdef
upstreams: {shop: {servers: [http://127.0.0.1:8081]}}
captchas: {human: {}}
replies:
  default: {content_type: text/html, body: "<h1>{message}</h1>"}
routes:
  - {match: {path: /inherits}, upstream: shop, filters: [captcha: human]}
  - match: {path: /own-page}
    upstream: shop
    filters: [captcha: human]
    replies: {captcha_required: {body: "<h1>Prove it</h1>"}}
  - match: {path: /linked}
    upstream: shop
    filters: [captcha: human]
    replies: {default: {body: '<a href="{captcha_url}">{message}</a>'}}
  - match: {path: /own-json}
    upstream: shop
    filters: [captcha: human]
    replies: {captcha_required: {json: {code: 4031}}}
