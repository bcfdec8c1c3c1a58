package config

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/stockgate/stockgate/internal/config/decode"
	"github.com/stockgate/stockgate/internal/sqlurl"
)

// Lookup asks the shop a question, by SQL or by HTTP, and gets rows. Or it remembers them from an earlier reply.
type Lookup struct {
	// Database is a URL, as for the ledger. It is empty for an HTTP lookup.
	Database string `yaml:"database"`
	// SQL is one statement that reads, with :NAME for each parameter.
	SQL string `yaml:"sql"`

	Upstream string `yaml:"upstream"`
	// Get and Post are a path and query, with {NAME} for each parameter. One of them is set.
	Get  string `yaml:"get"`
	Post string `yaml:"post"`
	Body string `yaml:"body"`
	// Headers are sent as written, and replace forwarded ones of the same name.
	Headers map[string]string `yaml:"headers" max:"64"`
	// Forward names the buyer's headers to pass on. Default none.
	Forward []string `yaml:"forward" max:"64"`
	// Rows is the dotted path of the rows in the reply's JSON. Default: the whole of it.
	Rows string `yaml:"rows"`

	// Remember is nil for a lookup that asks the shop.
	Remember *Remember `yaml:"remember"`

	// Params says where each parameter is in a buyer's request.
	Params map[string]Sources `yaml:"params" names:"64" max:"32"`
	// Timeout bounds the wait for a free slot and for the answer, together. Default 2s.
	Timeout time.Duration `yaml:"timeout" default:"2s" min:"1ms" max:"10m"`
	// MaxInFlight bounds how many run at once on one gateway. Default 16.
	MaxInFlight int `yaml:"max_in_flight" default:"16" min:"1" max:"10000"`
}

// Statement is the SQL, split at its parameters.
func (l *Lookup) Statement() (Template, error) { return parseSQL(l.SQL, sqlurl.KindOf(l.Database)) }

// Call is the request that an HTTP lookup makes.
func (l *Lookup) Call() *Call {
	return &Call{Upstream: l.Upstream, Get: l.Get, Post: l.Post, Headers: l.Headers, Body: l.Body}
}

// Needs lists the parameters that the lookup cannot run without, sorted.
func (l *Lookup) Needs() []string {
	if l.Remember != nil && len(l.Params[RememberedOwner]) > 0 {
		return []string{RememberedKey, RememberedOwner}
	}
	if l.Remember != nil {
		return []string{RememberedKey}
	}
	statement, _ := l.Statement() // check reports a bad one
	names := append(statement.names(), l.Call().needs()...)
	slices.Sort(names)
	return slices.Compact(names)
}

func (l *Lookup) Check(at *decode.Place, c *Config) {
	isSQL := at.Key("database").Given || at.Key("sql").Given
	others := []string{"upstream", "get", "post", "body", "headers", "forward", "rows"}
	switch {
	case at.Key("remember").Given:
		others = nil
		l.checkRemembered(at)
	case isSQL:
		l.checkSQL(at)
	case at.Key("upstream").Missing():
		at.KeyErrorf("does not say whom to ask; add database and sql, or upstream and get, or remember")
		return
	default:
		others = nil
		l.checkHTTP(at, c)
	}
	for _, key := range others {
		if at.Key(key).Given {
			at.Key(key).KeyErrorf("is for a lookup by HTTP, and this one is by SQL; remove it, or database and sql")
		}
	}
	broken, needs := at.HasError, l.Needs()
	for _, name := range slices.Sorted(maps.Keys(l.Params)) {
		param := at.Key("params").Key(name)
		l.Params[name].checkNoLine(param)
		switch {
		case broken:
		case len(l.Params[name]) == 0:
			param.KeyErrorf("has no source; give it one, such as cookie:NAME")
		case l.Remember != nil && !slices.Contains(needs, name):
			param.KeyErrorf("is not used; a lookup that remembers has only the parameters key and owner")
		case !slices.Contains(needs, name):
			param.KeyErrorf("is not used; write :%s in sql or {%[1]s} in the request, or remove it", name)
		case slices.ContainsFunc(c.Reached(l.Params[name]), func(s Source) bool { return c.lookupOf(s.From) == l }):
			param.Errorf("needs this lookup's own result, so it could never run; read it from the request or another lookup")
		}
	}
}

func (l *Lookup) checkSQL(at *decode.Place) {
	switch {
	case at.Key("database").Missing():
		at.KeyErrorf(`"database" is missing; add database: "${SHOP_DB}"`)
	case at.Key("sql").Missing():
		at.KeyErrorf(`"sql" is missing; add sql: SELECT ...`)
	}
	checkDatabase(at.Key("database"), &l.Database)
	if _, err := l.Statement(); err != nil && at.Key("sql").Valid() && at.Key("database").Valid() {
		at.Key("sql").Errorf("%v", err)
	}
}

func (l *Lookup) checkHTTP(at *decode.Place, c *Config) {
	l.Call().checkRequest(at, c, "get", "post")
	for i, name := range l.Forward {
		if entry := at.Key("forward").Index(i); entry.Valid() && (!isToken(name) || isFraming(name)) {
			entry.Errorf("%s is not a header that can be passed on; write one such as Cookie or Authorization", entry.Display())
		}
	}
	l.checkRows(at)
}

func (l *Lookup) checkRows(at *decode.Place) {
	if rows := at.Key("rows"); rows.Valid() && !isDottedPath(l.Rows) {
		rows.Errorf("%s is not a path of keys; join keys and indexes with dots, as in data.items", rows.Display())
	}
}

// isBackground reports whether the sources can be read without a request.
func (ss Sources) isBackground() bool {
	return len(ss) > 0 && !slices.ContainsFunc(ss, func(s Source) bool { return s.From.Kind != FromLookup && s.From.Kind != FromBuyer })
}

// Derives reports whether a parameter can be filled from params without a request. That is true when its sources are
// only the buyer and other lookups.
func (l *Lookup) Derives(param string) bool { return l.Params[param].isBackground() }

func isFraming(header string) bool {
	return slices.Contains([]string{"connection", "content-length", "transfer-encoding", "upgrade", "expect", "te"}, strings.ToLower(header))
}

// lookupOf is nil for an origin that names no lookup.
func (c *Config) lookupOf(o Origin) *Lookup {
	if o.Kind != FromLookup {
		return nil
	}
	name, _ := o.Lookup()
	return c.Lookups[name]
}

// Reached returns the sources, followed by those of every lookup that they may run.
func (c *Config) Reached(sources Sources) Sources {
	all, seen := slices.Clone(sources), map[*Lookup]bool{}
	for i := 0; i < len(all); i++ {
		if l := c.lookupOf(all[i].From); l != nil && !seen[l] {
			seen[l] = true
			for _, name := range slices.Sorted(maps.Keys(l.Params)) {
				all = append(all, l.Params[name]...)
			}
		}
	}
	return all
}

// callsUpstream reports whether a lookup or a cancel call goes to u.
func (c *Config) callsUpstream(u *Upstream) bool {
	for _, l := range c.Lookups {
		if l != nil && c.Upstreams[l.Upstream] == u {
			return true
		}
	}
	for _, s := range c.Sales {
		if s != nil && s.Orders != nil && s.Orders.Cancel != nil && c.Upstreams[s.Orders.Cancel.Upstream] == u {
			return true
		}
	}
	return false
}

// findLookup reports an origin that names no lookup's field, and then returns nil.
func findLookup(at *decode.Place, c *Config, o Origin) *Lookup {
	name, field := o.Lookup()
	l := c.Lookups[name]
	switch section := at.Root().Key("lookups"); {
	case !at.Valid() || section.Unread || section.Key(name).Unread:
	case len(c.Lookups) == 0:
		at.Errorf(`lookup %s is not defined; add it under a top-level "lookups"`, decode.Quote(name))
	case l == nil:
		at.Errorf("%s is not in lookups; %s", decode.Quote(name), decode.Suggest(name, slices.Sorted(maps.Keys(c.Lookups))))
	case field == "":
		at.Errorf("%s names no field; write lookup:%s.FIELD", at.Display(), name)
	default:
		return l
	}
	return nil
}

// checkLookupSource is for a source that is read from a request.
func checkLookupSource(at *decode.Place, c *Config, o Origin) {
	_, field := o.Lookup()
	found := findLookup(at, c, o)
	found.checkKept(at, field)
	// How a lookup's own params are filled depends on who uses it.
	if found == nil || strings.HasPrefix(at.Path, "lookups.") {
		return
	}
	for _, s := range c.Reached(Sources{{From: o}}) {
		l := c.lookupOf(s.From)
		if l == nil {
			continue
		}
		for _, param := range l.Needs() {
			if _, declared := l.Params[param]; !declared {
				name, _ := s.From.Lookup()
				at.Errorf("lookup %s needs %s, and does not say where a request has it; add params: {%[2]s: SOURCE} to the lookup", decode.Quote(name), param)
				return
			}
		}
	}
}

// checkLookupUse checks a lookup that runs in the background, without a request and with only the given parameters.
func checkLookupUse(at *decode.Place, c *Config, o Origin, given ...string) {
	if findLookup(at, c, o) == nil {
		return
	}
	queue, seen := []Origin{o}, map[*Lookup]bool{}
	for i := 0; i < len(queue); i++ {
		l := c.lookupOf(queue[i])
		if l == nil || seen[l] {
			continue
		}
		seen[l] = true
		name, _ := queue[i].Lookup()
		if l.Remember != nil {
			at.Errorf("lookup %s only remembers a reply, and cannot say how things stand now; use a lookup that asks the shop", decode.Quote(name))
			return
		}
		for _, param := range l.Needs() {
			if l.Derives(param) {
				for _, s := range l.Params[param] {
					queue = append(queue, s.From)
				}
				if !l.Params[param].has(FromBuyer) {
					continue
				}
				param = "buyer"
			}
			if !slices.Contains(given, param) {
				at.Errorf("lookup %s needs %s, which is not known here; use only %s", decode.Quote(name), param, decode.JoinOr(given))
				return
			}
		}
		if len(l.Forward) > 0 {
			at.Errorf("lookup %s forwards a buyer's headers, but no request is at hand here; use a lookup with fixed headers", decode.Quote(name))
			return
		}
	}
}

// checkLookups checks that each route can fill the params of the lookups that it uses.
func (c *Config) checkLookups(at *decode.Place) {
	for _, name := range slices.Sorted(maps.Keys(c.Lookups)) {
		if strings.Contains(name, ".") {
			at.Key("lookups").Key(name).KeyErrorf("a dot in the name would be taken for the start of a field; use - or _")
		}
		if l := c.Lookups[name]; l != nil && l.Remember != nil && !c.isRemembered(name) && !at.Key("routes").HasError {
			at.Key("lookups").Key(name).KeyErrorf("no route keeps its rows; add the filter remember: %s to the route whose reply has them", name)
		}
	}
	for i, r := range c.Routes {
		route := at.Key("routes").Index(i)
		if r == nil || len(r.Filters) == 0 || route.HasError {
			continue
		}
		params := func(sources Sources) Sources { return c.Reached(sources)[len(sources):] }
		if params(r.Buyer).has(FromBuyer) {
			route.Key("buyer").Errorf("the buyer is read by a lookup that needs the buyer; give its params another source, such as cookie:NAME")
		}
		read := slices.Clone(r.Buyer)
		if o := r.Order; o != nil {
			read = slices.Concat(read, o.SKU, o.LikelySKU, o.Quantity, o.OrderID, o.IdempotencyKey)
			if o.Lines != nil {
				read = append(read, Source{From: *o.Lines})
			}
		}
		for _, f := range r.Filters {
			if limit := c.Limits[f.Name]; f.Kind == LimitFilter && limit != nil {
				read = append(read, limit.By.Sources...)
			} else if f.OneAtATime != nil {
				read = append(read, f.OneAtATime.By...)
			}
			read = append(read, f.Custom.Sources()...)
		}
		r.checkReadable(route, route, "a lookup's parameter", params(read))
	}
}
