package router

import (
	"strings"
	"testing"

	"github.com/stockgate/stockgate/internal/config"
)

func TestEachGraphQLCallCountsOrTheRequestIsRefused(t *testing.T) {
	cfg, _, err := config.Parse("graphql.yaml", []byte(`
ledger: {url: "sqlite:stockgate.db"}
upstreams: {shop: {servers: [http://127.0.0.1:8081]}}
sales: {launch: {items: {a: {total: 1}}}}
limits: {logins: {by: ip, rate: 1/s}}
routes:
  - {name: open, match: {path_prefix: /api, has: "graphql:products"}, upstream: shop}
  - name: cart
    match: [{path_prefix: /api, has: "graphql:add"}, {path_prefix: /api, has: "graphql:adjust"}]
    upstream: shop
    filters: [one_at_a_time: {name: cart, by: ip}]
  - name: order
    match: {path_prefix: /api, has: "graphql:pay"}
    upstream: shop
    order: {sale: launch, sku: "header:Item", outcome: http_status}
    filters: [stock]
  - name: login
    match: [{path_prefix: /api, has: "graphql:login"}, {path_prefix: /api, has: "graphql:signIn"}]
    upstream: shop
    filters: [limit: logins]
  - {name: free, match: {path_prefix: /api, has: {from: "graphql:move.to", pattern: ^Paid}}, upstream: shop, filters: [deny]}
  - {name: rest, upstream: shop}
`), func(string) (string, bool) { return "", false })
	if err != nil {
		t.Fatal(err)
	}
	g := &routeRig{routes: cfg.Routes, table: New(cfg.Routes)}
	for want, batches := range map[string][]string{
		"open":  {"{products}", "{a:products b:products __typename}"},
		"cart":  {"mutation{add}", "mutation{a:add b:add adjust other}"},
		"order": {"mutation{pay}", "mutation{add:pay __typename}", "{products};mutation{pay}"},
		"login": {"mutation{login other}"},
		"free":  {"mutation{a:move(to:Cart) b:move(to:Paid)}"},
		"rest":  {"{products other}", "mutation{move(to:Cart)}", "mutation{pay:other}"},
		"bad_request": {
			"mutation{add pay}", "mutation{pay add}", "mutation{add};mutation{pay}", "mutation{unlisted pay}", "mutation{pay};mutation{unlisted}",
			"mutation{a:pay b:pay}", "mutation{pay};mutation{pay}", "mutation{a:login b:login}", "mutation{login signIn}", "mutation{login add}",
		},
	} {
		for _, batch := range batches {
			body := `[{"query":"` + strings.ReplaceAll(batch, ";", `"},{"query":"`) + `"}]`
			g.want(t, want, "POST /api"+hasJSON+body, "POST /api/Pay"+hasJSON+body)
		}
	}
	hash := `{"extensions":{"persistedQuery":{"sha256Hash":"1"}}}`
	g.want(t, "rest", "POST /other"+hasJSON+hash, "OPTIONS /api?languageCode=en")
	g.want(t, "too_large", "POST /api"+hasJSON+`{"query":"`+strings.Repeat(" ", 1000)+`{products}"}`)
	if _, refused := g.table.Find(g.request("POST /api" + hasJSON + hash)); refused.Message != "PersistedQueryNotSupported" || !refused.Foreign {
		t.Errorf("a client is not asked for the text of its hash: %+v", refused)
	}

	s, r := new(search), routeRequest("POST /other"+hasJSON+`{"query":"mutation{pay}"}`)
	g.table.searches.New = func() any { return s }
	if n := testing.AllocsPerRun(100, func() { _, _ = g.table.Find(r) }); n > 0 || r.GraphQLIfRead() != nil {
		t.Errorf("a request on another path was read as GraphQL, or made %v allocations", n)
	}
}
