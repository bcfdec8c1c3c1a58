package config

import (
	"slices"
	"strings"

	"github.com/stockgate/stockgate/internal/config/decode"
)

// graphQLProblem says what is wrong with the name of a graphql: source, or returns "".
func graphQLProblem(at *decode.Place, name string) string {
	steps := strings.Split(name, ".")
	for i, step := range steps {
		isIndex := i > 1 && step != "" && strings.Trim(step, "0123456789") == ""
		if !isIndex && !decode.IsVariableName(step) {
			return "is not a GraphQL field with a path of arguments; write it like graphql:placeOrder.input.items.0.sku"
		}
	}
	switch {
	case steps[0] == "query" || steps[0] == "mutation":
		return "starts with a kind of operation; start with the top-level field, as in graphql:placeOrder"
	case len(steps) == 1 && !strings.Contains(at.Path, ".has"):
		return "names a field, which has no value; add an argument, as in graphql:placeOrder.sku"
	}
	return ""
}

// graphQLFields lists the top-level fields that the sources read.
func (ss Sources) graphQLFields() (fields []string) {
	for _, s := range ss {
		if field, _, _ := strings.Cut(s.From.Name, "."); s.From.Kind == FromGraphQL && !slices.Contains(fields, field) {
			fields = append(fields, field)
		}
	}
	return fields
}

// GraphQLFields lists the top-level fields whose arguments name the order's items.
func (o *Order) GraphQLFields() []string {
	if o.Lines != nil {
		return Sources{{From: *o.Lines}}.graphQLFields()
	}
	return o.SKU.graphQLFields()
}

// GraphQLFields lists the top-level fields that the route matches or reads its items from. One may be listed twice.
func (r *Route) GraphQLFields() (fields []string) {
	for _, m := range r.Match {
		fields = append(fields, m.Has.graphQLFields()...)
	}
	if r.Order != nil {
		fields = append(fields, r.Order.GraphQLFields()...)
	}
	return fields
}

func (r *Route) checkGraphQL(at *decode.Place) {
	if at.HasError || len(r.Filters) == 0 || len(r.GraphQLFields()) == 0 {
		return
	}
	for _, m := range r.Match {
		switch {
		case !m.Has.has(FromGraphQL):
		case m.Path != "":
			at.Key("match").Warnf("guards GraphQL at one path, but many servers also answer below it; write path_prefix in place of path")
		case m.PathRegex == nil && strings.Trim(m.PathPrefix, "/") == "" && m.Host == "":
			at.Key("match").Warnf("looks for GraphQL at every path, and refuses every body that is not GraphQL; add path_prefix, such as /graphql")
		}
	}
	if r.Order == nil {
		return
	}
	order, items := at.Key("order"), r.Order.GraphQLFields()
	if len(items) > 0 && slices.ContainsFunc(r.Order.Quantity.graphQLFields(), func(f string) bool { return !slices.Contains(items, f) }) {
		order.Key("quantity").Errorf("is read from another GraphQL field than the SKU; read both from the arguments of one call")
	}
	if r.Order.Outcome.Kind == ByConditions {
		order.Key("outcome").Warnf("reads a reply whose shape the client chooses, so an order can be made to look failed, which oversells; write outcome: order_status")
	}
}
