package chain

import (
	"slices"

	"github.com/stockgate/stockgate/internal/config"
	"github.com/stockgate/stockgate/internal/refusal"
	"github.com/stockgate/stockgate/internal/request"
)

// KeyReader reads a filter's by setting from a request. It returns no values if the client's address is to be used.
type KeyReader func(*request.Request) ([][]byte, refusal.Refusal)

// NewKeyReader returns a reader that refuses an order whose value is ambiguous. Any other request counts under each reading.
func NewKeyReader(by config.Sources, route *config.Route) KeyReader {
	source := request.NewSource(typedSources(by, route.Buyer))
	if route.TakesHolds() {
		return source.One
	}
	return source.Values
}

// typedSources returns the sources that are tried before the client's address, which always has
// a value. The address is not read as text: it would lose its /64, and anyone could type it.
func typedSources(by, buyer config.Sources) config.Sources {
	isAddress := func(s config.Source) bool { return isPlain(s, config.FromIP) }
	for i, source := range by {
		if isAddress(source) {
			return by[:i]
		}
		if isPlain(source, config.FromBuyer) && (len(buyer) == 0 || slices.ContainsFunc(buyer, isAddress)) {
			return slices.Concat(by[:i], typedSources(buyer, nil))
		}
	}
	return by
}

// ReachesAddress reports whether by goes on to the client's address when its other sources have no value.
func ReachesAddress(by, buyer config.Sources) bool {
	isAddress := func(s config.Source) bool { return isPlain(s, config.FromIP) }
	return slices.ContainsFunc(by, func(s config.Source) bool {
		return isAddress(s) || isPlain(s, config.FromBuyer) && (len(buyer) == 0 || slices.ContainsFunc(buyer, isAddress))
	})
}

func isPlain(s config.Source, kind config.SourceKind) bool {
	return s.From.Kind == kind && s.Strip == nil && s.Pattern == nil && len(s.Absent) == 0 && s.Default == nil
}
