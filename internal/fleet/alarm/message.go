package alarm

import (
	"fmt"
	"strings"
	"time"

	"github.com/stockgate/stockgate/internal/fleet"
)

type event string

const (
	started event = "started"
	ended   event = "ended"
)

// message is a webhook's body.
type message struct {
	// Text is the member that chat tools show.
	Text  string `json:"text"`
	Event event  `json:"event"`
	fleet.Alarm
	// Scope is fleet or gateway.
	Scope   string    `json:"scope"`
	Gateway string    `json:"gateway"`
	At      time.Time `json:"at"`
}

func newMessage(a fleet.Alarm, e event, gateway string, at time.Time) message {
	m := message{Event: e, Alarm: a, Scope: "fleet", Gateway: gateway, At: at.UTC().Truncate(time.Millisecond)}
	m.Text = fmt.Sprintf("Stockgate alarm %s %s", a.Kind, e)
	if a.Sale != "" {
		m.Text += ", sale " + a.Sale
	}
	if a.SKU != "" {
		m.Text += ", item " + a.SKU
	}
	if !a.Shared() {
		m.Scope, m.Text = "gateway", m.Text+", on "+gateway
	}
	if e == started {
		m.Text += ": " + a.Message
	}
	// An alarm may quote the shop, whose text must not become a mention or a disguised link.
	m.Text = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;", "@", "@\u200b", "](", "]\u200b(").Replace(m.Text)
	return m
}
