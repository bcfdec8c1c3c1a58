package config

import (
	"maps"
	"slices"
	"strings"
	"time"

	"go.yaml.in/yaml/v4"

	"github.com/stockgate/stockgate/internal/config/decode"
)

// FilterKind is a filter's name in the file.
type FilterKind string

// The filters.
const (
	LimitFilter      FilterKind = "limit"
	StockCheckFilter FilterKind = "stock_check"
	StockFilter      FilterKind = "stock"
	PaymentFilter    FilterKind = "payment"
	OneAtATimeFilter FilterKind = "one_at_a_time"
	CaptchaFilter    FilterKind = "captcha"
	RoomFilter       FilterKind = "room"
	RememberFilter   FilterKind = "remember"
	DenyFilter       FilterKind = "deny"
	CustomFilter     FilterKind = "custom"
)

// Filter is one entry of a route's filters.
type Filter struct {
	Kind FilterKind
	// Name is the limit that a limit filter spends from, a captcha, a room, a lookup to remember for, or a one_at_a_time's or a custom filter's name.
	Name string
	// OneAtATime is nil for the other kinds.
	OneAtATime *OneAtATime
	// Payment is nil for the other kinds.
	Payment *Payment
	// Custom is nil for the other kinds.
	Custom *Custom
}

// named says whether the filter is written with a name, as in limit: per-ip.
func (k FilterKind) named() bool {
	return k == LimitFilter || k == CaptchaFilter || k == RoomFilter || k == RememberFilter || k == CustomFilter
}

func (f *Filter) DecodeYAML(at *decode.Place, n *yaml.Node) {
	var argument *yaml.Node
	if n.Kind == yaml.MappingNode && len(n.Content) == 2 {
		n, argument = decode.Unalias(n.Content[0]), decode.Unalias(n.Content[1])
	}
	if n.Kind != yaml.ScalarNode {
		at.Unreadablef("is not one filter; give each its own dash, as in - limit: NAME or - stock")
		return
	}
	if !at.ReadText(n) {
		return
	}
	if cut := strings.IndexAny(at.Text, ":： "); cut > 0 && FilterKind(at.Text[:cut]).named() {
		at.Errorf("%q is not followed by a colon and a space; write %[1]s: NAME", at.Text[:cut])
		return
	}
	kind := FilterKind(at.OneOf(string(LimitFilter), string(StockCheckFilter), string(CaptchaFilter), string(RoomFilter), string(StockFilter), string(PaymentFilter), string(OneAtATimeFilter), string(DenyFilter), string(CustomFilter), string(RememberFilter)))
	switch hasArgument := argument != nil && !decode.IsNull(argument); {
	case kind == "":
	case kind == OneAtATimeFilter && !hasArgument:
		at.Errorf("%s needs a name and a value; write %[1]s: {name: cart, by: cookie:NAME}", kind)
	case kind == OneAtATimeFilter:
		at.Decode(argument, &f.OneAtATime)
		f.Name = f.OneAtATime.Name
	case kind == PaymentFilter && !hasArgument:
		at.Errorf("payment needs to know which order is paid; write payment: {order_id: path:id}")
	case kind == PaymentFilter:
		at.Decode(argument, &f.Payment)
	case kind == DenyFilter && hasArgument:
		at.Errorf("deny takes no value; write just - deny, or give a limit a deny list")
	case kind.named() && !hasArgument:
		at.Errorf("%s needs a name; write %[1]s: NAME", kind)
	case kind == CustomFilter:
		f.decodeCustom(at, argument)
	case kind.named():
		at.Decode(argument, &f.Name)
	case hasArgument:
		at.Errorf("%s takes no value; write just - %[1]s, and name the sale in the route's order", kind)
	}
	f.Kind = kind
}

func (r *Route) checkFilters(route *decode.Place, c *Config) {
	for i, f := range r.Filters {
		at := route.Key("filters").Index(i)
		if !at.Valid() {
			continue
		}
		switch {
		case f.Kind == CustomFilter: // may repeat, with other settings
			r.checkReadable(route, at, "a value", f.Custom.Sources())
		case slices.ContainsFunc(r.Filters[:i], func(e Filter) bool { return e.Kind == f.Kind && e.Name == f.Name }):
			at.KeyErrorf("this filter is already in the list; keep one")
		case f.Kind == LimitFilter:
			if limit := resolve(at, f.Name, "limits", c.Limits); limit != nil {
				r.checkReadable(route, at, "the limit's key", limit.By.Sources)
			}
		case f.Kind == CaptchaFilter:
			r.checkCaptcha(at, f.Name, c)
		case f.Kind == RoomFilter:
			r.checkRoom(at, f.Name, c)
		case f.Kind == RememberFilter:
			r.checkRemember(route, at, f.Name, c)
		case f.Kind == OneAtATimeFilter:
			r.checkReadable(route, at, "the value", f.OneAtATime.By)
		case f.Kind == DenyFilter:
			if i < len(r.Filters)-1 {
				at.Errorf("deny refuses every request, so no filter can follow it; move it to the end")
			}
		case route.Key("order").Missing():
			at.Errorf("%s needs to know what is ordered; add an order to the route, with sale and sku", f.Kind)
		case f.Kind == PaymentFilter:
			r.checkPayment(route, i, c)
		}
		if f.Kind == StockFilter && r.Filters[len(r.Filters)-1].Kind != StockFilter {
			at.Errorf("stock sends the order, so no filter can follow it; move it to the end")
		}
	}
}

// Custom is one use of a filter that an embedding program has registered.
type Custom struct {
	// Name is the one that it was registered under. Required.
	Name string `yaml:"name" required:"NAME"`
	// Settings are handed to its builder as text. Default none.
	Settings map[string][]string `yaml:"settings" max:"100"`
	// Values are read from each request, for the filter to see. Default none.
	Values map[string]Sources `yaml:"values" max:"16"`
	// Timeout is how long the filter may take. Default 1s.
	Timeout time.Duration `yaml:"timeout" default:"1s" min:"1ms" max:"5s"`

	decode.Mark
}

// decodeCustom takes a name alone for a mapping with only that key.
func (f *Filter) decodeCustom(at *decode.Place, n *yaml.Node) {
	if n.Kind == yaml.ScalarNode {
		key := &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: "name", Line: n.Line, Column: n.Column}
		n = &yaml.Node{Kind: yaml.MappingNode, Tag: "!!map", Content: []*yaml.Node{key, n}, Line: n.Line, Column: n.Column}
	}
	at.Decode(n, &f.Custom)
	f.Name = f.Custom.Name
}

func (c *Custom) Check(at *decode.Place, _ *Config) {
	c.Mark = at.Mark()
	if name := at.Key("name"); name.Valid() {
		name.CheckName(name.ValueAt, c.Name, decode.MaxName)
	}
	for name, sources := range c.Values {
		value := at.Key("values").Key(name)
		if len(sources) == 0 && value.Valid() {
			value.Errorf("is empty; give it a source, such as header:NAME")
		}
		sources.checkNoLine(value)
	}
}

// ValueNames are in sorted order.
func (c *Custom) ValueNames() []string { return slices.Sorted(maps.Keys(c.Values)) }

// Sources lists all that the filter reads. It may be called on nil.
func (c *Custom) Sources() (all Sources) {
	if c == nil {
		return nil
	}
	for _, name := range c.ValueNames() {
		all = append(all, c.Values[name]...)
	}
	return all
}

// Unregistered is the problem of a filter that is not among the program's.
func (c *Custom) Unregistered(registered []string) Problem {
	if len(registered) == 0 {
		return c.Problem("this program has no custom filters; run the one that registers " + decode.Quote(c.Name) + " with gateway.WithFilter")
	}
	return c.Problem(decode.Quote(c.Name) + " is not one of this program's filters; " + decode.Suggest(c.Name, registered))
}

// OneAtATime lets one request through at a time for each value.
type OneAtATime struct {
	// Name is shared by the routes whose requests must not overlap. Required.
	Name string `yaml:"name" required:"cart"`
	// By is the value. A request without it is keyed by its address. Required.
	By Sources `yaml:"by" required:"cookie:session" min:"1" max:"16"`
	// Wait is how long a request waits for its turn. Default 5s.
	Wait time.Duration `yaml:"wait" default:"5s" min:"0s" max:"1m"`
}

func (o *OneAtATime) Check(at *decode.Place, _ *Config) {
	if name := at.Key("name"); name.Valid() {
		name.CheckName(name.ValueAt, o.Name, decode.MaxName)
	}
	o.By.checkNoLine(at.Key("by"))
}
