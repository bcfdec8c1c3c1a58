package request

import "github.com/stockgate/stockgate/internal/refusal"

// buyer remembers the one attempt to read the buyer.
type buyer struct {
	id      []byte
	refused refusal.Refusal
	invalid bool // its source refused the value, such as a bad token
	reading bool // its source is being read
	thrifty bool // and may verify no costly token
}

// SetBuyer sets the matched route's buyer source; nil for none.
func (r *Request) SetBuyer(source *Source) { r.buyerSource, r.buyer = source, buyer{} }

// Buyer returns who is ordering. On a route without a buyer source that is the client's address,
// or for IPv6 its /64.
func (r *Request) Buyer() ([]byte, refusal.Refusal) {
	if r.buyer.id == nil && r.buyer.refused.Reason == "" {
		r.readBuyer()
	}
	if r.buyer.id == nil {
		return nil, refusal.New(r.buyer.refused.Reason, r.buyer.refused.Message)
	}
	return r.buyer.id, refusal.None()
}

// BuyerIsKnown reports whether Buyer would answer with no lookup to run and no costly token to verify.
func (r *Request) BuyerIsKnown() bool {
	if r.buyer.id != nil || r.buyer.refused.Reason != "" {
		return true
	}
	r.lookups.barred, r.lookups.wanted, r.buyer.thrifty = true, false, true
	r.readBuyer()
	if r.lookups.barred, r.buyer.thrifty = false, false; r.lookups.wanted {
		r.buyer = buyer{}
	}
	return !r.lookups.wanted
}

func (r *Request) readBuyer() {
	if r.buyerSource == nil {
		r.buyer.id = r.networkText()
		return
	}
	// Set first, so that a buyer source that names the buyer finds none and does not recurse.
	r.buyer.refused.Reason = refusal.NoBuyer
	r.buyer.reading = true
	id, refused := r.buyerSource.readIdentifier(r)
	r.buyer.reading = false
	if r.buyer.id = id; refused.IsSet() {
		r.buyer.refused, r.buyer.invalid = refused, true
	}
}

// buyerOrigin is the source buyer.
type buyerOrigin struct{}

func (buyerOrigin) read(r *Request) (reading, refusal.Refusal) {
	id, refused := r.Buyer()
	if r.buyer.invalid {
		return reading{}, refused
	}
	return reading{value: id}, refusal.None()
}
