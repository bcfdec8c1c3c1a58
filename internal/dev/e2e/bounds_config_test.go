package e2e

import (
	"fmt"
	"strings"
	"testing"
)

func TestAConfigPastALimitIsRefusedAndTheOldOneServes(t *testing.T) {
	t.Parallel()
	g, shop := openSale(t, launch(10), orderRoutes)
	merged := func(depth, times int) string {
		text := "limits:\n  l0: &l0 {by: ip, rate: 1/s}\n"
		for i := range depth {
			text += fmt.Sprintf("  l%d: &l%[1]d {<<: [%s]}\n", i+1, strings.Repeat(fmt.Sprintf("*l%d, ", i), times))
		}
		return text
	}
	for says, text := range map[string]string{
		"larger than 4MB":      "#" + xs(4<<20),
		"aliases are expanded": merged(12, 9),
		"holds too much":       "buyer: {from: ip, pattern: '(" + xs(1000) + "){1000}'}",
		"nested over 16 deep":  merged(17, 1),
		"depth":                "routes: " + strings.Repeat("[", 100_000),
		"keep to 10000":        "routes: [" + strings.Repeat("a, ", 10_001) + "]",
		"after 200 problems":   "trusted_proxies: [" + strings.Repeat("x, ", 201) + "]",
	} {
		g.configure(shop.upstream(), text)
		g.admin(post("/api/v1/reload", "", "")).hasStatus(422).mentions(says)
	}
	g.send(buy("ana")).wins()
	g.staysUnderTheMemoryCap()
}
