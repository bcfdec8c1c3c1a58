package request

import (
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/stockgate/stockgate/internal/refusal"
	"github.com/stockgate/stockgate/internal/request/graphql"
	"github.com/stockgate/stockgate/internal/request/strict"
)

// graphQLState is made only for a request that a graphql: source reads.
type graphQLState struct {
	*graphql.Request
	refused refusal.Refusal
	// call is the one whose order line is being read, if any.
	call *graphql.Call
}

func (r *Request) readGraphQL() *graphQLState {
	if r.graphQL != nil {
		return r.graphQL
	}
	g := &graphQLState{refused: r.parseQuery()}
	if !g.refused.IsSet() {
		g.refused = r.decodeBody()
	}
	if !g.refused.IsSet() {
		g.Request = graphql.Read(r.parsedHeaders(), &r.query, &r.content, r.body.bytes)
	}
	r.graphQL = g
	return g
}

// GraphQLCalls returns all the top-level fields that the request calls. If it cannot call one of the given fields,
// GraphQLCalls may return none, which saves parsing it.
func (r *Request) GraphQLCalls(fields ...string) ([]*graphql.Call, refusal.Refusal) {
	g := r.readGraphQL()
	if g.refused.IsSet() || !slices.ContainsFunc(fields, g.MayCall) {
		return nil, g.refused
	}
	calls, err := g.Calls()
	return calls, refuseGraphQL(err)
}

// GraphQLIfRead returns the request's GraphQL if a source has already looked for it, and nil otherwise.
func (r *Request) GraphQLIfRead() *graphql.Request {
	if r.graphQL == nil {
		return nil
	}
	return r.graphQL.Request
}

func refuseGraphQL(err error) refusal.Refusal {
	switch {
	case err == nil:
		return refusal.None()
	case errors.Is(err, graphql.ErrOnlyHash):
		// Clients know this exact message, and answer it by sending the text.
		refused := refusal.New(refusal.BadRequest, "PersistedQueryNotSupported").Because(err.Error())
		refused.Foreign = true
		return refused
	}
	return refusal.New(refusal.BadRequest, err.Error())
}

// graphQLOrigin is the source graphql:FIELD.ARGUMENT.PATH, or in a match's `has` also graphql:FIELD.
type graphQLOrigin struct {
	label, field string
	path         strict.JSONPath
	// indexes are the places in path that index a list.
	indexes []int
	// allowsList is set if the value may be a list, which is then given as JSON.
	allowsList bool
}

func newGraphQLOrigin(label, name string) *graphQLOrigin {
	field, path, _ := strings.Cut(name, ".")
	o := &graphQLOrigin{label: label, field: field, path: strict.NewJSONPath(path)}
	for i, step := range strings.Split(path, ".") {
		if _, err := strconv.Atoi(step); err == nil {
			o.indexes = append(o.indexes, i)
		}
	}
	return o
}

// read gives the value that all calls of the field agree on.
func (o *graphQLOrigin) read(r *Request) (originValue, refusal.Refusal) {
	calls, refused := r.GraphQLCalls(o.field)
	var agreed []byte
	seen := false
	for _, call := range calls {
		if call.Field != o.field || r.graphQL.call != nil && r.graphQL.call != call {
			continue
		}
		value, refused := o.valueIn(call)
		switch {
		case refused.IsSet():
			return originValue{}, refused
		case seen && string(value) != string(agreed):
			return originValue{}, refuseValue(o.label, ambiguous)
		}
		agreed, seen = value, true
	}
	return originValue{value: agreed}, refused
}

func (o *graphQLOrigin) valueIn(call *graphql.Call) ([]byte, refusal.Refusal) {
	if len(o.path) == 0 {
		return []byte(o.field), refusal.None()
	}
	arguments, n, refused := o.find(call)
	if arguments == nil {
		return nil, refused
	}
	if raw := arguments.Raw(n); o.allowsList && raw[0] == '[' {
		return raw, refusal.None()
	}
	value, problem := arguments.Scalar(n, nil)
	if problem != strict.NoProblem {
		return nil, refuseJSON(o.label, problem)
	}
	return value.Text, refusal.None()
}

// find returns the call's arguments and the node at the path, or nil if there is none.
func (o *graphQLOrigin) find(call *graphql.Call) (_ *strict.JSON, n int32, _ refusal.Refusal) {
	arguments, err := call.Arguments()
	if err != nil {
		return nil, 0, refuseGraphQL(err)
	}
	for _, i := range o.indexes { // a server takes an object for a list of one, where the path would find nothing
		if list, found, _ := arguments.Find(strict.Root, o.path[:i]); found && arguments.Raw(list)[0] == '{' {
			return nil, 0, refuseValue(o.label, wrongShape)
		}
	}
	n, found, problem := arguments.Find(strict.Root, o.path)
	switch {
	case problem != strict.NoProblem:
		return nil, 0, refuseJSON(o.label, problem)
	case !found:
		return nil, 0, refusal.None()
	}
	return arguments, n, refusal.None()
}

// matchGraphQL matches if any call does. Every other call counts as a repeat, so that this one cannot take it past a
// later guard.
func (c *choice) matchGraphQL(r *Request, o *graphQLOrigin) (matches bool, _ refusal.Refusal) {
	calls, refused := r.GraphQLCalls(o.field)
	if refused.IsSet() {
		return true, refused
	}
	for _, call := range calls {
		if call.Field == o.field {
			value, refused := o.valueIn(call)
			if refused.IsSet() {
				return true, refused
			}
			if c.accepts(value) {
				matches = true
				continue
			}
		}
		r.repeats++
	}
	return matches, refusal.None()
}

// addCalls reads a line, or a list of lines, from each call of the order's fields.
func (o *Order) addCalls(r *Request) refusal.Refusal {
	calls, refused := r.GraphQLCalls(o.fields...)
	for _, call := range calls {
		if refused.IsSet() || !slices.Contains(o.fields, call.Field) {
			continue
		}
		r.graphQL.call = call
		if o.argument == nil {
			refused = o.addLine(r)
		} else {
			refused = o.addArgument(r, call)
		}
		r.graphQL.call = nil
	}
	switch {
	case refused.IsSet() || len(r.lines) > 0:
		return refused
	case o.argument == nil:
		return o.addLine(r) // another source in the list may have the item
	}
	return refuseValue(o.argument.label, notAList)
}

func (o *Order) addArgument(r *Request, call *graphql.Call) refusal.Refusal {
	arguments, n, refused := o.argument.find(call)
	if refused.IsSet() {
		return refused
	}
	if arguments == nil {
		return refuseValue(o.argument.label, notAList)
	}
	if arguments.Raw(n)[0] != '[' { // GraphQL takes one value for a list of one
		return o.addElement(r, arguments, n)
	}
	for element := range arguments.Elements(n) {
		if refused := o.addElement(r, arguments, element); refused.IsSet() {
			return refused
		}
	}
	return refusal.None()
}
