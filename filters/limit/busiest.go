package limit

import (
	"bytes"
	"net/netip"
	"slices"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/stockgate/stockgate/filters/chain"
	"github.com/stockgate/stockgate/internal/config"
	"github.com/stockgate/stockgate/internal/metrics"
	"github.com/stockgate/stockgate/internal/request"
)

// clientWatch feeds a limit's table of busiest clients.
type clientWatch struct {
	table *metrics.Clients // nil when nobody is counting
	// hidesKey names clients by address, since the limit's key may be a credential.
	hidesKey bool
}

func newClientWatch(name string, route *config.Route, parts *chain.Parts) clientWatch {
	by := parts.Config.Limits[name].By.Sources
	byBuyer := slices.ContainsFunc(by, func(s config.Source) bool { return s.From.Kind == config.FromBuyer })
	return clientWatch{table: parts.Counts.Clients(name), hidesKey: by.MayBeSecret() || byBuyer && route.Buyer.MayBeSecret()}
}

func (w clientWatch) sample(r *request.Request, refused bool) {
	key := r.Trail.LimitKey
	r.Trail.LimitKey = nil
	if w.table == nil {
		return
	}
	weight := w.table.Sample()
	if weight == 0 {
		return
	}
	var text [64]byte
	switch address := r.Address(); {
	case !w.hidesKey && isBannable(key):
	case address.Is6():
		key = netip.PrefixFrom(address, 64).Masked().AppendTo(text[:0])
	default:
		key = address.AppendTo(text[:0])
	}
	w.table.Add(key, weight, refused, time.Now())
}

// isBannable reports whether putting key on a deny list would ban that client and nobody else.
// A client that calls itself 0.0.0.0/0 must not get an operator to ban everybody.
func isBannable(key []byte) bool {
	if len(key) == 0 || len(key) > metrics.MaxClientLength || !utf8.Valid(key) || bytes.ContainsFunc(key, unicode.IsControl) {
		return false
	}
	host, _, _ := bytes.Cut(bytes.TrimSpace(key), []byte("%"))
	return !bytes.ContainsAny(host, ".:") || len(bytes.Trim(host, "0123456789abcdefABCDEF.:/")) > 0
}
