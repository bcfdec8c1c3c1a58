package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stockgate/stockgate/internal/dev/testenv"
)

func TestTheAdminAPINeedsItsToken(t *testing.T) {
	t.Parallel()
	g, shop := openSale(t, launch(1), orderRoutes)
	for _, target := range []string{"/api/v1/status", "/api/v1/sales/launch", "/api/v1/holds"} {
		exchange(t, g.adminAddr, get(target)).hasStatus(401)
		for _, wrong := range []string{"Bearer", "Bearer " + adminToken[1:], "Bearer " + adminToken + "x", "Basic " + adminToken} {
			exchange(t, g.adminAddr, get(target).with("Authorization", wrong)).hasStatus(401)
		}
		g.admin(get(target)).hasStatus(200)
	}
	exchange(t, g.adminAddr, get("/healthz")).hasStatus(200)
	exchange(t, g.adminAddr, get("/readyz")).hasStatus(200)
	g.admin(get("/api/v1/sales/nothing")).hasStatus(404)

	g.send(get("/api/v1/status").with("Authorization", "Bearer "+adminToken)).passes()
	equal(t, "what the buyers' listener does with an admin path", shop.last().target, "/api/v1/status")
}

func TestHoldsAreFilteredAndPaged(t *testing.T) {
	t.Parallel()
	g, shop := openSale(t, launch(250), orderRoutes)
	shop.answers(no)
	g.send(buy("ana")).hasStatus(402)
	g.hasHold("ana", "released")
	shop.answers(yes)
	g.answers(buyers("buyer", 240, 20), tally{won: 240})
	g.hasCounts("1001", counts{Total: 250, Available: 10, Sold: 240})

	for query, want := range map[string]int{
		"": 241, "sale=launch&state=sold": 240, "state=released": 1, "buyer=buyer-7": 1, "order_id=2": 1, "buyer=%27+OR+1=1--": 0,
	} {
		equal(t, "holds for "+query, len(g.holds(query)), want)
	}
	g.agreesWith(shop)
}

func TestSecretsStayOutOfTheLogAndTheStatus(t *testing.T) {
	t.Parallel()
	const password = "wrong-redis-password"
	redis := testenv.StartRedis(t)
	g, _ := openSale(t, launch(1), orderRoutes, fmt.Sprintf(`redis: {url: "redis://nobody:%s@%s"}`, password, redis.Addr()), "log: {level: debug}")
	g.send(buy("ana")).wins()
	equal(t, "the mode", g.status().Mode, "db_lock")
	shown := g.admin(get("/api/v1/status")).body
	g.stop()
	for _, secret := range []string{password, adminToken} {
		if strings.Contains(shown+g.Output(), secret) {
			t.Errorf("%q is shown; the status is %s", secret, shown)
		}
	}
}
