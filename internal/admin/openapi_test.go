package admin

import (
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/getkin/kin-openapi/openapi3"

	"github.com/stockgate/stockgate/internal/fleet/roster"
	"github.com/stockgate/stockgate/internal/fleet/tuning"
	"github.com/stockgate/stockgate/internal/ledger"
	"github.com/stockgate/stockgate/internal/report"
	"github.com/stockgate/stockgate/internal/stock"
	"github.com/stockgate/stockgate/internal/stock/rules"
)

func servedDescription(t *testing.T) *openapi3.T {
	t.Helper()
	doc, err := openapi3.NewLoader().LoadFromData([]byte(serve(t, Parts{}).get("/api/v1/openapi.yaml").body))
	if err == nil {
		err = doc.Validate(t.Context())
	}
	if err != nil {
		t.Fatal(err)
	}
	return doc
}

func TestTheDescriptionHasExactlyTheCallsAndTheirRoles(t *testing.T) {
	described := map[string]string{}
	for path, item := range servedDescription(t).Paths.Map() {
		for method, operation := range item.Operations() {
			described[method+" "+path] = fmt.Sprint(operation.Extensions["x-roles"])
			if operation.Security != nil && len(*operation.Security) == 0 {
				described[method+" "+path] = "[]"
			}
		}
	}
	for _, c := range new(api).calls() {
		name := c.method + " " + strings.ReplaceAll(c.pattern, "...}", "}")
		if got, want := described[name], fmt.Sprint(c.who.roles()); got != want {
			t.Errorf("%s: openapi.yaml has the roles %q, want %s", name, got, want)
		}
		delete(described, name)
	}
	for name := range described {
		t.Errorf("openapi.yaml has %s, which is not served", name)
	}
}

func TestTheSchemasHaveExactlyTheMembersThatAreServed(t *testing.T) {
	schemas := servedDescription(t).Components.Schemas
	for name, value := range map[string]any{
		"Caller": Token{}, "Status": Status{}, "Stats": Stats{}, "Gateway": roster.Member{}, "Limit": limitAnswer{},
		"Upstream": upstreamAnswer{}, "Route": routeAnswer{}, "ModeSetting": modeAnswer{}, "Overrides": overridesAnswer{},
		"History": historyAnswer{}, "Sale": stock.SaleReport{}, "HoldPage": ledger.HoldPage{}, "EntryPage": ledger.JournalPage{},
		"Room": RoomAnswer{}, "FoundHolds": ledger.FoundHolds{}, "Bulk": bulk{}, "BulkAnswer": bulkAnswer{},
		"Traffic": roster.History{}, "Report": report.Report{},
	} {
		fitsSchema(t, name, reflect.TypeOf(value), schemas[name].Value)
	}
	for name, scope := range map[string]string{
		"RoomPatch": tuning.Room,
		"SalePatch": tuning.Sale, "LimitPatch": tuning.Limit, "UpstreamPatch": tuning.Upstream, "RoutePatch": tuning.Route, "ModePatch": tuning.Mode,
	} {
		sameNames(t, name, slices.Collect(maps.Keys(schemas[name].Value.Properties)), tuning.Keys(scope))
	}
	if got, want := fmt.Sprint(schemas["State"].Value.Enum), fmt.Sprint(rules.States()); got != want {
		t.Errorf("State: openapi.yaml has %s, want %s", got, want)
	}
}

func fitsSchema(t *testing.T, at string, typ reflect.Type, schema *openapi3.Schema) {
	is := func(want string) bool {
		if !schema.Type.Is(want) {
			t.Errorf("%s: openapi.yaml has the type %v, want %s", at, schema.Type, want)
		}
		return schema.Type.Is(want)
	}
	switch kind := typ.Kind(); {
	case typ == reflect.TypeFor[json.RawMessage]():
	case typ == reflect.TypeFor[time.Time](), kind == reflect.String:
		is("string")
	case kind == reflect.Bool:
		is("boolean")
	case kind == reflect.Float64:
		is("number")
	case kind == reflect.Pointer:
		fitsSchema(t, at, typ.Elem(), schema)
	case kind == reflect.Slice && is("array"):
		fitsSchema(t, at, typ.Elem(), schema.Items.Value)
	case kind == reflect.Map && is("object"):
		fitsSchema(t, at, typ.Elem(), schema.AdditionalProperties.Schema.Value)
	case kind == reflect.Struct && is("object"):
		var served []string
		for _, field := range reflect.VisibleFields(typ) {
			if typ.Field(field.Index[0]).Tag.Get("json") == "-" {
				continue // also what is promoted from a hidden field
			}
			if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); field.IsExported() && !field.Anonymous && name != "-" {
				if served = append(served, name); schema.Properties[name] != nil {
					fitsSchema(t, at+"."+name, field.Type, schema.Properties[name].Value)
				}
			}
		}
		sameNames(t, at, slices.Collect(maps.Keys(schema.Properties)), served)
	default:
		is("integer")
	}
}

func sameNames(t *testing.T, at string, described, served []string) {
	slices.Sort(described)
	if slices.Sort(served); !slices.Equal(described, served) {
		t.Errorf("%s: openapi.yaml has %v, want %v", at, described, served)
	}
}
