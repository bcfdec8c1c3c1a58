listen: 8080
trusted_proxies: [10.0.0.0/33, proxy.example]
log: {level: warning}
server:
  read_timeout: 90
  write_timeout: soon
  idle_timeout: -1s
  max_header_size: 12
  max_body_size: 1 parsec
  max_connections: 1e3
upstreams:
  shop: &shop {servers: [http://shop], timeout: 99999999d, max_in_flight: 0, health: {path: up}, tls: {server_name: "a:1"}}
  again: *shop
ledger: {url: "sqlite::memory:"}
limits:
  a: {by: ip, rate: 20, burst: 0x10, shadow: maybe}
  b: {by: ip, rate: 20/day, deny: [10.0.0.256, ""]}
  c: {by: header:Key, rate: 0/s, exempt: [10.0.0.0/40, any/thing], max_keys: 99999999999999999999}
sales:
  a: {starts: 2027-01-01 10:00:00, ends: tomorrow, per_buyer: 0, items: {1: {total: -1}, 2: {total: 1.5}, 3: {total: 1000000001}}}
  b: {starts: 2027-01-01T10:00:00Z, ends: 2027-01-01T18:00:00+08:00, items: {1: {total: "1,000"}}}
  c: {starts: 2027-01-01, ends: 0001-01-01T00:00:00Z, items: {1: {}, 2: {total: 1, name: 鞋鞋鞋鞋鞋鞋鞋鞋鞋鞋鞋鞋鞋鞋鞋鞋鞋鞋鞋鞋鞋鞋鞋鞋鞋鞋鞋鞋鞋鞋鞋鞋鞋鞋鞋鞋鞋鞋鞋鞋鞋鞋鞋鞋鞋鞋鞋鞋鞋鞋鞋鞋鞋鞋鞋鞋鞋鞋鞋鞋鞋鞋鞋鞋鞋鞋鞋鞋鞋鞋鞋鞋鞋鞋鞋鞋鞋鞋鞋鞋鞋鞋鞋鞋鞋鞋鞋鞋鞋鞋鞋鞋鞋鞋鞋鞋鞋鞋鞋鞋鞋鞋鞋鞋鞋鞋鞋鞋鞋鞋鞋鞋鞋鞋鞋鞋鞋鞋鞋鞋鞋鞋鞋鞋鞋鞋鞋鞋鞋鞋鞋鞋鞋鞋鞋鞋鞋鞋鞋鞋鞋鞋鞋鞋鞋鞋鞋鞋鞋鞋鞋鞋鞋鞋鞋鞋鞋鞋鞋鞋鞋鞋鞋鞋鞋鞋鞋鞋鞋鞋鞋鞋鞋鞋鞋鞋鞋鞋鞋鞋鞋鞋鞋鞋鞋鞋鞋鞋鞋鞋鞋鞋鞋鞋鞋鞋鞋鞋鞋鞋鞋}}}
routes: [{upstream: shop}]
