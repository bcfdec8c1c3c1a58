package request

import "github.com/stockgate/stockgate/internal/refusal"

// buyer is the result of reading the buyer, which is tried only once.
type buyer struct {
	id         []byte
	refused    refusal.Refusal
	invalid    bool // its source refused the value, such as a bad token
	inProgress bool // its source is being read
	cheapOnly  bool // a token that is costly to verify must not be read
}

// SetBuyer sets the matched route's buyer source; nil for none.
func (r *Request) SetBuyer(source *Source) { r.buyerSource, r.buyer = source, buyer{} }

// Buyer returns who is ordering. On a route without a buyer source that is the client's address,
// or for IPv6 its /64.
func (r *Request) Buyer() ([]byte, refusal.Refusal) {
	if r.buyer.id == nil && !r.buyer.refused.IsSet() {
		r.readBuyer()
	}
	if r.buyer.id == nil {
		return nil, r.buyer.refused
	}
	return r.buyer.id, refusal.None()
}

// BuyerIsKnown reports whether Buyer would answer with no lookup to run and no costly token to verify.
func (r *Request) BuyerIsKnown() bool {
	if r.buyer.id != nil || r.buyer.refused.IsSet() {
		return true
	}
	r.lookups.disabled, r.lookups.needed, r.buyer.cheapOnly = true, false, true
	r.readBuyer()
	r.lookups.disabled, r.buyer.cheapOnly = false, false
	if r.lookups.needed {
		r.buyer = buyer{}
	}
	return !r.lookups.needed
}

func (r *Request) readBuyer() {
	if r.buyerSource == nil {
		r.buyer.id = r.networkText()
		return
	}
	// This is set first, so that a buyer source that refers to the buyer finds none and does not recurse.
	r.buyer.refused = refusal.New(refusal.NoBuyer, "")
	r.buyer.inProgress = true
	id, refused := r.buyerSource.Identifier(r)
	r.buyer.inProgress = false
	r.buyer.id = id
	if refused.IsSet() {
		r.buyer.refused, r.buyer.invalid = refused, true
	} else if id == nil {
		r.buyer.refused = r.BlameLookups(r.buyer.refused)
	}
}

// buyerOrigin is the source buyer.
type buyerOrigin struct{}

func (buyerOrigin) read(r *Request) (originValue, refusal.Refusal) {
	id, refused := r.Buyer()
	if r.buyer.invalid {
		return originValue{}, refused
	}
	return originValue{value: id}, refusal.None()
}

// BuyerIfRead returns the buyer if a filter has already read it, and nil otherwise.
func (r *Request) BuyerIfRead() []byte { return r.buyer.id }
