package config

import (
	"fmt"
	"strings"
	"testing"
)

func TestSalesThatShareASKUWhileBothAreOpenAreWarnedOf(t *testing.T) {
	const file = `ledger: {url: "sqlite:x.db"}
upstreams: {shop: {servers: "http://127.0.0.1:1"}}
sales: {first: {%s items: {a: {total: 1}}}, second: {%s items: {%s: {total: 1}}}}
routes: [{upstream: shop, order: {sale: [first, second], sku: "json:sku", outcome: http_status}, filters: [stock]}]
`
	const endsAtNoon = "ends: 2027-01-01T12:00:00Z,"
	for _, c := range []struct {
		first, second, sku string
		want               bool
	}{
		{"", "", "a", true},
		{"", "starts: 2027-01-01T12:00:00Z,", "a", true},
		{endsAtNoon, "starts: 2027-01-01T11:00:00Z,", "a", true},
		{endsAtNoon, "starts: 2027-01-01T12:00:00Z,", "a", false},
		{"starts: 2027-01-01T12:00:00Z,", endsAtNoon, "a", false},
		{"retired: true,", "", "a", false},
		{"", "", "b", false},
	} {
		_, warnings, err := Parse("c.yaml", fmt.Appendf(nil, file, c.first, c.second, c.sku), testEnv)
		if got := strings.Contains(fmt.Sprint(warnings), `sale "first" also has item "a"`); err != nil || got != c.want {
			t.Errorf("%+v: got %v, %v", c, warnings, err)
		}
	}
}
