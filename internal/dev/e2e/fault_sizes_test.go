package e2e

import (
	"fmt"
	"strings"
)

// The sale "sizes" is sold on the side, and allows each buyer one unit in all.
const (
	sizesSale  = `sizes: {per_buyer_total: 1, items: {size-0: {total: 10000}, size-1: {total: 10000}}}`
	sizesRoute = `
  - match: {method: POST, path: /api/sizes}
    upstream: side
    order: {sale: sizes, sku: "json:sku", outcome: http_status}
    filters: [stock]`
)

// triesBothSizes orders each size on another gateway, at the same moment.
func (c *pacedCrowd) triesBothSizes(n int) {
	for size := range 2 {
		c.buyers.Go(func() {
			c.gateways[(n+size)%stormGateways].send(order(fmt.Sprint("collector-", n), fmt.Sprint("size-", size), 1).at("/api/sizes"))
		})
	}
}

func noBuyerHasTwoSizes(s *storm, _ record) (breaches []string) {
	seen := map[string]bool{}
	for _, v := range s.side.visits() {
		if !strings.HasPrefix(v.buyer, "collector-") {
			continue
		}
		if seen[v.buyer] {
			breaches = append(breaches, v.buyer+" has both sizes")
		}
		seen[v.buyer] = true
	}
	if len(seen) == 0 {
		breaches = append(breaches, "nobody got a size")
	}
	return breaches
}
