upstreams: {shop: {servers: [http://shop]}}
lookups:
  checkout: {remember: {key: "json:key", fields: [sku]}, params: {key: "query:key"}}
routes: [{upstream: shop}]
