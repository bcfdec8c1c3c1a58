package router

import (
	"net/url"
	"path"
	"regexp"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

// shopsSee routes a target in the manner of several shops, using none of the table's code.
func shopsSee(target string) []string {
	raw, _, _ := strings.Cut(target, "?")
	decode := func(s string) string {
		if decoded, err := url.PathUnescape(s); err == nil {
			return decoded
		}
		return s
	}
	servlet := regexp.MustCompile(`;[^/]*`).ReplaceAllString(raw, "")
	seen := []string{raw, decode(raw), decode(decode(raw)), decode(servlet), strings.ReplaceAll(decode(raw), `\`, "/"), decode(path.Clean(raw))}
	if u, err := new(url.URL).Parse(raw); err == nil {
		seen = append(seen, u.Path)
	}
	for i := range seen {
		seen[i] = strings.ToLower(path.Clean(seen[i]))
	}
	return seen
}

// trapRoutes puts the weaker routes before the stock guard.
func trapRoutes(weaker ...string) *routeRig {
	return newRouteRig(append(weaker, "static /static*", "css ~\\.css$", "limit-cart /cart*", "stock POST /api/{sku}", "limit-site /*")...)
}

// checkNoOrderSlips fails if a shop takes the target for an order that the table lets by, or reads as another SKU.
func checkNoOrderSlips(t interface{ Fatalf(string, ...any) }, g *routeRig, target string) (isOrder bool) {
	got := g.find("POST " + target)
	for _, seen := range shopsSee(target) {
		sku, ok := strings.CutPrefix(seen, "/api/")
		if !ok || sku != "orders" && sku != "x" {
			continue
		}
		isOrder = true
		if got != "bad_request" && got != "unreadable" && strings.ToLower(got) != "stock="+sku {
			t.Fatalf("a shop reads %q as %s, but the table gave %s", target, seen, got)
		}
	}
	return isOrder
}

func TestNoSpellingOfAnOrderSlipsPast(t *testing.T) {
	g := trapRoutes()
	// None of these takes an order in its plain form, but each does when read leniently.
	traps := []*routeRig{
		trapRoutes("limit ~^/api/orders/[0-9]*$"), trapRoutes("limit /api/orders/*"), trapRoutes("limit /Api/{id}"),
		trapRoutes("limit-a /api/orders/", "limit-b /Api*"),
	}
	noise := rapid.SliceOfN(rapid.SampledFrom([]string{
		"/", "/.", "/%2e", ";a", "/x/..", "/static/..", "/cart/%2e%2e", "/static/..;", `/static\..`, "/x%2F..", "/a%2Fb/..", "/static/%252e.", "/..", "#.css", ";.css",
	}), 0, 2)
	slash := rapid.SampledFrom([]string{"/", "/", "/", "%2f", `\`, "%252F"})
	targets := rapid.Custom(func(t *rapid.T) string {
		return "/" + strings.TrimPrefix(strings.Join(noise.Draw(t, "before"), "")+"/", "/") +
			rapid.SampledFrom([]string{"api", "API", "%61pi"}).Draw(t, "api") + strings.Join(noise.Draw(t, "between"), "") + slash.Draw(t, "slash") +
			rapid.SampledFrom([]string{"orders", "Orders", "%6frders"}).Draw(t, "orders") + strings.Join(noise.Draw(t, "after"), "")
	})
	orders := 0
	for seed := range 1000 {
		target := targets.Example(seed)
		if checkNoOrderSlips(t, g, target) {
			orders++
		}
		for _, trap := range traps {
			checkNoOrderSlips(t, trap, target)
		}
	}
	if orders < 200 {
		t.Errorf("only %d targets were orders: the generator proves little", orders)
	}
}

func FuzzFindRoute(f *testing.F) {
	for _, seed := range []string{"api/orders", "static/..;/api/x", `cart\..%2fapi/%256frders#.css`, "/x/api/x/.", "a%2Fb//c?x=%2B", "index.php/x&s=a%7Cb?%73=api/orders"} {
		f.Add(seed)
	}
	g := trapRoutes()
	f.Fuzz(func(t *testing.T, rest string) {
		if strings.ContainsAny(rest, "| \r\n") { // these would end the target
			return
		}
		checkNoOrderSlips(t, g, "/"+rest)
		if !isPlainPath([]byte("/" + rest)) {
			return
		}
		for _, rewrite := range []func(dst, path []byte) []byte{appendDecoded, mergeSlashes, resolveDots, trimSegments, appendPHPPath} {
			if got := string(rewrite(nil, []byte("/"+rest))); got != "/"+rest {
				t.Fatalf("/%s counts as plain, but also reads as %s", rest, got)
			}
		}
	})
}
