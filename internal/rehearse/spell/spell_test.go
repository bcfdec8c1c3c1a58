package spell

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/vektah/gqlparser/v2/ast"
	"github.com/vektah/gqlparser/v2/parser"

	"github.com/stockgate/stockgate/internal/rehearse/exchange"
	"github.com/stockgate/stockgate/internal/rehearse/script"
)

func post(target, contentType, body string) exchange.Request {
	return exchange.Request{Method: http.MethodPost, Target: target, Header: map[string]string{"Content-Type": contentType}, Body: body}
}

func sent(s Spelling) exchange.Request {
	r := script.Fill(s.Request, func(string) string { return "aB/7" })
	if s.Finish != nil {
		return s.Finish(r)
	}
	return r
}

func TestTheSpellingsThatOrderedAtRealShopsAreTried(t *testing.T) {
	for _, c := range []struct {
		order exchange.Request
		want  []string
	}{
		{post("/index.php?route=payment/cod/confirm", "", ""), []string{
			"GET /index.php?route=payment/cod/confirm ", "POST /?route=", "POST //index.php?", "?%72oute=", "?+route=", "cod/CONFIRM ", "confirm/x/y ",
		}},
		{post("/index.php?route=payment%2Fcod.confirm", "", ""), []string{"%2Fc.od.confirm", "cod..confirm", "c_od.confirm", "cod|confirm"}},
		{post("/api/order/create/{{key}}", exchange.JSONType, `{"items":[{"sku":1001,"cart":{{cart}}}]}`), []string{
			"/index.php/api/order/create/aB%2F7 ", "/?s=/api/order/create/aB%2F7 ", "/api/order|create/aB%2F7 ", "/API/ORDER/CREATE/aB%2F7 ",
			" items%5B0%5D%5Bsku%5D=1001&items%5B0%5D%5Bcart%5D=aB%2F7", `"sku":"01001"`, `"sku":"0","sku":1001`,
		}},
		{post("/wp-json/wc/store/v1/checkout", exchange.JSONType, "{}"), []string{"/?rest_route=/wc/store/v1/checkout", "/wc/store/checkout"}},
		{post("/?wc-ajax=checkout", exchange.FormType, "a=1"), []string{"POST / wc-ajax=checkout&a=1", "GET /?wc-ajax=checkout&a=1 "}},
	} {
		var all strings.Builder
		for _, s := range All(c.order, Hints{SKU: "1001"}) {
			fmt.Fprintln(&all, sent(s), sent(s).Body)
		}
		for _, want := range c.want {
			if !strings.Contains(all.String(), want) {
				t.Errorf("%s is never spelled as %q", c.order, want)
			}
		}
	}
}

// A spelling that the shop could not parse would prove nothing.
func TestEveryGraphQLSpellingIsValidAndStillPays(t *testing.T) {
	for _, query := range []string{
		`mutation{pay(note:"}"){id}}`,
		"fragment F on Order { id }\nmutation Buy($in: In = {a: 1}) {\n  paid: pay(input: $in) { ...F }\n}",
	} {
		found := 0
		for _, s := range All(post("/shop-api", exchange.JSONType, operation{Query: query}.String()), Hints{SKU: "1001"}) {
			var o operation
			if s.Kind != GraphQL || json.Unmarshal([]byte(sent(s).Body), &o) != nil {
				continue
			}
			if s.Register != nil {
				if hash := fmt.Sprintf("%x", sha256.Sum256([]byte(query))); o.Query != "" || !strings.Contains(string(o.Extensions), hash) || !strings.Contains(s.Register(s.Request).Body, "pay(") {
					t.Errorf("%s is %s", s.Name, o)
				}
				continue
			}
			found++
			document, err := parser.ParseQuery(&ast.Source{Input: o.Query})
			if err != nil || document.Operations.ForName(o.OperationName).Operation != ast.Mutation || !strings.Contains(o.Query, "pay") {
				t.Errorf("%s is %s: %v", s.Name, o, err)
			}
		}
		if found < 7 {
			t.Errorf("only %d documents were made of %s", found, query)
		}
	}
}

func FuzzSpellings(f *testing.F) {
	f.Add("/index.php?route=a/b.c&sku=1001", exchange.FormType, "action=pay&id={{id}}")
	f.Add("/graphql", exchange.JSONType, `{"query":"mutation A { b: c(d: \"}\") { e } }","variables":{"sku":1001}}`)
	f.Fuzz(func(t *testing.T, target, contentType, body string) {
		for _, s := range All(post("/"+target, contentType, body), Hints{SKU: "1001"}) {
			if r := sent(s).Encoded(); !strings.HasPrefix(r.Target, "/") || r.Method == http.MethodDelete {
				t.Fatalf("%s is %s", s.Name, r)
			}
		}
	})
}
