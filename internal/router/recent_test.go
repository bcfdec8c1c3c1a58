package router

import (
	"fmt"
	"slices"
	"testing"

	"pgregory.net/rapid"
)

// The requests differ in one part at a time, and have more targets than there are slots.
func TestEarlierRequestsNeverChangeARoute(t *testing.T) {
	routes := []string{"stock POST @shop.example /buy", "stock-item POST /item/{sku}", "limit GET /cart*", "rest /*"}
	targets := []string{"/buy", "/Buy", "/buy?_method=POST", "/item/1", "/item/2", "/cart"}
	for i := range recentSlots {
		targets = append(targets, fmt.Sprint("/page/", i))
	}
	used := newRouteRig(routes...)
	rapid.Check(t, func(t *rapid.T) {
		pick := func(name string, choices ...string) string { return rapid.SampledFrom(choices).Draw(t, name) }
		for range 20 {
			text := pick("method", "GET", "POST", "PUT") + " " + pick("target", slices.Concat(targets[:6], targets)...) +
				pick("host", "", "|Host: other.example") + pick("rest", "", "|X-HTTP-Method-Override: POST", "||_method=POST")
			if got, want := used.find(text), newRouteRig(routes...).find(text); got != want {
				t.Fatalf("%q goes to %s, and in a new table to %s", text, got, want)
			}
		}
	})
}
