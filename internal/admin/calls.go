package admin

import (
	"net/http"

	"github.com/stockgate/stockgate/internal/orders"
	"github.com/stockgate/stockgate/internal/stock/rules"
)

// call is one row of the API. openapi.yaml describes each, and a test checks that the two agree.
type call struct {
	method, pattern string
	who             audience
	serve           func(http.ResponseWriter, *http.Request) error
}

func (a *api) calls() []call {
	return []call{
		{"GET", "/healthz", public, a.healthz},
		{"GET", "/readyz", public, a.readyz},

		{"GET", "/api/v1/openapi.yaml", anyToken, openAPI},
		{"GET", "/api/v1/whoami", anyToken, a.whoami},
		{"GET", "/api/v1/status", readers, a.status},
		{"GET", "/api/v1/stats", readers, a.stats},
		{"GET", "/api/v1/gateways", readers, a.gateways},
		{"DELETE", "/api/v1/gateways/{id}", operators, a.forgetGateway},
		{"GET", "/api/v1/traffic", readers, a.traffic},
		{"GET", "/metrics", readers, a.prometheus()},
		{"GET", "/debug/pprof/{profile...}", adminOnly, a.profile},
		{"POST", "/api/v1/reload", operators, a.reload},

		{"GET", "/api/v1/limits", readers, a.limits},
		{"GET", "/api/v1/limits/{name}", readers, a.limit},
		{"PATCH", "/api/v1/limits/{name}", operators, a.patchLimit},
		{"POST", "/api/v1/limits/{name}/deny", operators, a.ban},
		{"DELETE", "/api/v1/limits/{name}/deny/{client...}", operators, a.unban},
		{"PATCH", "/api/v1/upstreams/{name}", operators, a.patchUpstream},
		{"GET", "/api/v1/routes", readers, a.routes},
		{"PATCH", "/api/v1/routes/{name}", operators, a.patchRoute},
		{"GET", "/api/v1/rooms", readers, a.rooms},
		{"GET", "/api/v1/rooms/{name}", readers, a.room},
		{"PATCH", "/api/v1/rooms/{name}", operators, a.patchRoom},
		{"PATCH", "/api/v1/mode", operators, a.patchMode},
		{"GET", "/api/v1/overrides", readers, a.overrides},
		{"GET", "/api/v1/overrides/history", readers, a.overrideHistory},
		{"DELETE", "/api/v1/overrides", operators, a.clearOverrides},
		{"DELETE", "/api/v1/overrides/{scope}/{name}/{setting}", operators, a.clearOverride},

		{"GET", "/api/v1/sales", readers, a.sales},
		{"GET", "/api/v1/sales/{sale}", readers, a.sale},
		{"PATCH", "/api/v1/sales/{sale}", operators, a.patchSale},
		{"PATCH", "/api/v1/sales/{sale}/items/{sku}", operators, a.patchItem},
		{"POST", "/api/v1/sales/{sale}/reset", operators, a.resetSale},
		{"GET", "/api/v1/sales/{sale}/journal", readers, a.journal},
		{"GET", "/api/v1/sales/{sale}/report", readers, a.report},

		{"GET", "/api/v1/holds", readers, a.holds},
		{"GET", "/api/v1/holds/search", readers, a.searchHolds},
		{"GET", "/api/v1/holds/{id}", anyToken, a.hold},
		{"POST", "/api/v1/holds/{id}/release", settlers, a.settleHold(rules.Released)},
		{"POST", "/api/v1/holds/{id}/sell", settlers, a.settleHold(rules.Sold)},
		{"POST", "/api/v1/holds/{id}/placed", settlers, a.reportHold(orders.Unpaid)},
		{"POST", "/api/v1/holds/{id}/failed", settlers, a.reportHold(orders.NotPlaced)},
		{"POST", "/api/v1/holds/{id}/paid", settlers, a.reportHold(orders.Paid)},
		{"POST", "/api/v1/holds/{id}/closed", settlers, a.reportHold(orders.Closed)},
		{"POST", "/api/v1/holds/release", operators, a.settleHolds(rules.Released)},
		{"POST", "/api/v1/holds/sell", operators, a.settleHolds(rules.Sold)},
		{"POST", "/api/v1/sales/{sale}/orders/{order_id}/paid", settlers, a.reportOrder(orders.Paid)},
		{"POST", "/api/v1/sales/{sale}/orders/{order_id}/closed", settlers, a.reportOrder(orders.Closed)},

		{"DELETE", "/api/v1/buyers/{buyer}", adminOnly, a.eraseBuyer},
	}
}
