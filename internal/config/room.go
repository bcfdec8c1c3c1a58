package config

import (
	"slices"
	"time"

	"github.com/stockgate/stockgate/internal/config/decode"
)

// Room is a waiting room: a line of visitors, of whom only so many have a pass at one time.
type Room struct {
	// Sale is empty for a room that only keeps the shop from being crowded.
	Sale string `yaml:"sale"`
	// By gives one place to each value. Default none.
	By Sources `yaml:"by" min:"1" max:"16"`
	// Captcha is the one whose token a join spends. Default none.
	Captcha string `yaml:"captcha"`
	// Rate is the most passes that the fleet gives. Default 600/m.
	Rate Rate `yaml:"rate" default:"600/m"`
	// MaxActive bounds the passes that are alive at one time. Default 500.
	MaxActive int `yaml:"max_active" default:"500" min:"1" max:"100000"`
	// PerUnit is the passes that may be alive for each available unit. Default 2.
	PerUnit int `yaml:"per_unit" default:"2" min:"1" max:"1000"`
	// MinActive is the passes that may be alive while any unit is available. Default 20.
	MinActive int `yaml:"min_active" default:"20" min:"0" max:"100000"`
	// ClaimWithin is how long a visitor who is called has to come. Default 30s.
	ClaimWithin time.Duration `yaml:"claim_within" default:"30s" min:"1s" max:"1h"`
	// PassFor is how long a pass lasts. Default 10m.
	PassFor time.Duration `yaml:"pass_for" default:"10m" min:"1s" max:"24h"`
	// JoinRate limits the joins from each address at each gateway. A whole period's worth may come at once. Default 120/m.
	JoinRate Rate `yaml:"join_rate" default:"120/m"`

	// Paused is set only by an operator's override.
	Paused bool
}

func (m *Room) Check(at *decode.Place, c *Config) {
	if at.Key("sale").Given {
		resolve(at.Key("sale"), m.Sale, "sales", c.Sales)
	}
	if at.Key("captcha").Given {
		resolve(at.Key("captcha"), m.Captcha, "captchas", c.Captchas)
	}
	c.checkOwnURLReads(at.Key("by"), m.By, "room", "joins the line")
	for _, key := range []string{"per_unit", "min_active"} {
		if entry := at.Key(key); entry.Valid() && at.Key("sale").Missing() {
			entry.Warnf("means nothing without a sale; add sale: NAME, or remove this")
		}
	}
	if at.Key("by").Missing() && at.Key("captcha").Missing() {
		at.Warnf("has neither by nor captcha, so a script can take any number of places; add by: buyer, a captcha, or both")
	}
}

// checkRooms runs once the routes have their names.
func (c *Config) checkRooms(at *decode.Place) {
	if len(c.Rooms) > 0 && at.Key("ledger").Missing() {
		at.Key("rooms").KeyErrorf("rooms need a ledger to keep their lines in; add ledger: {url: \"sqlite:stockgate.db\"}")
	}
	for name, m := range c.Rooms {
		room := at.Key("rooms").Key(name)
		if !decode.IsWord(name, "-_") {
			room.KeyErrorf("the name goes into a URL and a cookie's name; use only ASCII letters, digits, - and _")
		}
		if m == nil || room.HasError || at.Key("routes").HasError {
			continue
		}
		if !slices.ContainsFunc(c.Routes, func(r *Route) bool { return r.HasRoom(name) }) {
			room.Warnf("no route uses this room, so nobody waits; add room: %s to a route's filters, or remove it", name)
			continue
		}
		c.checkWaysAround(room, name, m.Sale)
	}
}

// checkWaysAround warns of a route that takes the sale's holds without a pass.
func (c *Config) checkWaysAround(room *decode.Place, name, sale string) {
	selling := slices.DeleteFunc(slices.Clone(c.Routes), func(r *Route) bool {
		return !r.TakesHolds() || r.Order == nil || !slices.Contains(r.Order.Sale, sale)
	})
	for _, r := range selling {
		if r.Has(StockFilter) && !c.hasRoomOfSale(r, sale) {
			room.Warnf("route %s takes this sale's orders without a pass, so a script can skip the line; add room: %s to its filters, before stock", decode.Quote(r.Name), name)
		}
	}
	// Where only payments take holds, one route must have the room. The others may be callbacks, which must not wait.
	if len(selling) > 0 && !slices.ContainsFunc(selling, func(r *Route) bool { return r.Has(StockFilter) || c.hasRoomOfSale(r, sale) }) {
		room.Warnf("route %s takes this sale's holds without a pass, so a script can skip the line; add room: %s before payment, on the route that begins a payment", decode.Quote(selling[0].Name), name)
	}
}

// HasRoom says whether the route has the filter of this room.
func (r *Route) HasRoom(name string) bool {
	return slices.Contains(r.Filters, Filter{Kind: RoomFilter, Name: name})
}

func (c *Config) hasRoomOfSale(r *Route, sale string) bool {
	return slices.ContainsFunc(r.Filters, func(f Filter) bool {
		return f.Kind == RoomFilter && c.Rooms[f.Name] != nil && c.Rooms[f.Name].Sale == sale
	})
}

// AsksForCaptcha says whether the route has the captcha's filter, or a room that has the captcha.
func (c *Config) AsksForCaptcha(r *Route, name string) bool {
	return slices.ContainsFunc(r.Filters, func(f Filter) bool {
		return f.Kind == CaptchaFilter && f.Name == name || f.Kind == RoomFilter && c.Rooms[f.Name] != nil && c.Rooms[f.Name].Captcha == name
	})
}

// checkRoom is for a route's room filter.
func (r *Route) checkRoom(at *decode.Place, name string, c *Config) {
	r.checkRoomReply(at, c)
	switch m := resolve(at, name, "rooms", c.Rooms); {
	case r.Priority:
		at.Errorf("a route with priority, such as a payment callback, must never wait; remove the room or the priority")
	case m != nil && c.Sales[m.Sale] != nil && r.Order != nil && !slices.Contains(r.Order.Sale, m.Sale):
		at.Errorf("this room is for the sale %s, which the route's order does not sell; use a room of the route's own sale", decode.Quote(m.Sale))
	case m != nil && r.TakesHolds() && len(r.Buyer) == 0:
		at.Warnf("the route has no buyer, so a pass serves one address, and is lost when a phone changes its network; add a source such as buyer: cookie:NAME")
	}
}
