package room

import (
	"cmp"
	"errors"
	"net/netip"
	"net/url"
	"slices"
	"time"

	"github.com/stockgate/stockgate/filters/chain"
	"github.com/stockgate/stockgate/internal/bucket"
	"github.com/stockgate/stockgate/internal/config"
	"github.com/stockgate/stockgate/internal/cors"
	"github.com/stockgate/stockgate/internal/refusal"
	"github.com/stockgate/stockgate/internal/refusal/reply"
	"github.com/stockgate/stockgate/internal/request"
	"github.com/stockgate/stockgate/internal/room"
)

const (
	section     = "rooms"
	tokenHeader = "Stockgate-Room"
	// cookieLifetime allows for a visitor who joins long before the start.
	cookieLifetime = 30 * 24 * time.Hour
	maxAddresses   = 100_000
)

// door is what a room's filters and its endpoint share: it reads and gives out tokens, and lets visitors join.
type door struct {
	name, path, cookie string
	// home is where a visitor goes on to who came from no page of the shop.
	home string
	// config is the file's. The settings that an operator can override are read by line.
	config *config.Room
	line   *room.Line
	tokens *room.Tokens
	page   *roomPage

	joins   *bucket.Set
	captcha chain.Guard
	buyer   *request.Source
	by      chain.KeyReader
	// byAddress means that a visitor without another value of by is known by the address.
	byAddress bool
	// answers has one entry for each cors of the room's routes.
	answers []answering
}

// answering is a CORS policy, and refusals that follow it. The operator's replies do not apply, since the room's page reads these.
type answering struct {
	cors    *cors.Policy
	replies *reply.Writer
}

func newDoor(name string, parts *chain.Parts) *door {
	cfg, c := parts.Config, parts.Config.Rooms[name]
	d := &door{
		name: name, path: "/_stockgate/" + section + "/" + name, cookie: "stockgate_room_" + name, config: c, home: cmp.Or(cfg.Pages.Home, "/"),
		line:   chain.Keep(parts.Kept, "room "+name, func() *room.Line { return room.NewLine(name, c, parts.Ledger, parts.Stock, parts.Log) }),
		joins:  chain.Keep(parts.Kept, "room joins "+name, func() *bucket.Set { return bucket.New(c.JoinRate.PerSecond(), burstOf(c.JoinRate), maxAddresses) }),
		tokens: room.NewTokens(parts.Ring, name), buyer: request.NewSource(cfg.Buyer),
		by:        chain.NewKeyReader(c.By, &config.Route{Buyer: cfg.Buyer}),
		byAddress: chain.ReachesAddress(c.By, cfg.Buyer),
	}
	d.page = newRoomPage(parts.Pages, d)
	for _, route := range cfg.Routes {
		if policy := cors.New(cmp.Or(route.CORS, cfg.CORS)); policy != nil && route.HasRoom(name) {
			d.answers = append(d.answers, answering{policy, reply.NewWriter(parts.Pages, policy.Share)})
		}
	}
	return d
}

func burstOf(rate config.Rate) int { return max(int(rate.Tokens), 1) }

// url is the room's page, from which a visitor goes on to back. With anew, the page offers a new place.
func (d *door) url(back string, anew bool) string {
	query := url.Values{}
	if back != "" {
		query.Set("return", back)
	}
	if anew {
		query.Set("new", "1")
	}
	if len(query) == 0 {
		return d.path
	}
	return d.path + "?" + query.Encode()
}

// visitor is a standing, with the token that the request showed for it.
type visitor struct {
	room.Standing
	// text is the newest token as the request has it, or nil if the request does not have that one.
	text       []byte
	fromCookie bool
}

func (v *visitor) hasPlace() bool { return v.Token.Number > 0 }

// offered returns the header's token, then the cookie's. Either may be empty.
func (d *door) offered(r *request.Request) [2][]byte {
	header := &r.HTTP.Request.Header
	return [2][]byte{header.Peek(tokenHeader), header.Cookie(d.cookie)}
}

// recognize finds the visitor's place. A token that is forged, stale or another room's is no place, and costs no I/O.
func (d *door) recognize(r *request.Request) (visitor, refusal.Refusal) {
	if err := d.tokens.Ready(); err != nil {
		return visitor{}, refuseFailure(err)
	}
	for i, text := range d.offered(r) {
		token, current := d.tokens.Open(text)
		if token.Number == 0 {
			continue
		}
		s, err := d.line.Look(token)
		switch {
		case errors.Is(err, room.ErrNoPlace):
			continue
		case err != nil:
			return visitor{}, refuseFailure(err)
		case !current || s.Token != token:
			text = nil
		}
		return visitor{s, text, i == 1}, refusal.None()
	}
	return visitor{Standing: d.line.Outside()}, refusal.None()
}

// mayJoin is false for a visitor who has a place, or who has nothing to wait for.
func mayJoin(v *visitor) bool { return v.State == "" || v.State == room.Expired }

// join gives the visitor a place, and then calls joined. The captcha may answer the request instead.
func (d *door) join(r *request.Request, captcha chain.Guard, joined func(*visitor) refusal.Refusal) refusal.Refusal {
	if wait, ok := d.joins.TakeAddress(r.Address(), 0); !ok {
		return refusal.New(refusal.RateLimited, "Too many visitors have joined from this address. Please wait a moment.").After(wait)
	}
	if err := d.line.Ready(); err != nil { // before the captcha, whose token would be lost
		return refuseFailure(err)
	}
	r.SetBuyer(d.buyer)
	who, refused := d.who(r)
	if refused.IsSet() {
		return refused
	}
	return captcha.Serve(r, func() refusal.Refusal {
		s, err := d.line.Join(who)
		if err != nil {
			return refuseFailure(err)
		}
		return joined(&visitor{Standing: s})
	})
}

// who returns what the ledger stores for the request's by, or "" in a room that has none.
func (d *door) who(r *request.Request) (string, refusal.Refusal) {
	if len(d.config.By) == 0 {
		return "", refusal.None()
	}
	values, refused := d.by(r)
	first := d.config.By[0]
	switch {
	case refused.IsSet():
		return "", refused
	case len(values) == 1:
		return room.Who(string(values[0])), refusal.None()
	case len(values) > 1:
		return "", refusal.New(refusal.BadRequest, "The value of "+first.From.String()+" is given more than once, so it is not clear whose place this is.")
	case d.byAddress && r.Address().Is6():
		return room.WhoAt(netip.PrefixFrom(r.Address(), 64).Masked().String()), refusal.None()
	case d.byAddress:
		return room.WhoAt(r.Address().String()), refusal.None()
	case slices.ContainsFunc(d.config.By, func(s config.Source) bool { return s.From.Kind == config.FromBuyer }):
		return "", refusal.New(refusal.NoBuyer, "")
	}
	return "", refusal.New(refusal.NoBuyer, "The request lacks "+first.From.String()+", by which places are given. Please sign in first.")
}

// giveToken sets the cookie unless the request has the newest token in it, and returns that token's text.
func (d *door) giveToken(r *request.Request, v *visitor) []byte {
	if v.text != nil || !v.hasPlace() {
		return v.text
	}
	text := d.tokens.Append(nil, v.Token)
	r.SetCookie(request.Cookie{Name: d.cookie, Value: string(text), Lifetime: cookieLifetime})
	return text
}

func refuseFailure(err error) refusal.Refusal {
	if errors.Is(err, room.ErrBusy) {
		return refusal.Shed(refusal.LedgerFull).After(time.Second)
	}
	return refusal.Failed("the waiting room cannot answer: " + err.Error()).After(2 * time.Second).As(refusal.UnreadRoom)
}
