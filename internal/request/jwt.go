package request

import (
	"time"

	"github.com/stockgate/stockgate/internal/config"
	"github.com/stockgate/stockgate/internal/refusal"
	"github.com/stockgate/stockgate/internal/request/strict"
)

// Tokens verifies the tokens that jwt sources read.
type Tokens interface {
	// Verify returns the claim that c names, or else why the request is refused. It does not keep token.
	Verify(c *config.JWT, token []byte) (claim []byte, refused refusal.Reason)
	// IsCheap reports whether Verify would answer with no fetch, no wait and no public-key arithmetic.
	IsCheap(c *config.JWT, token []byte) bool
}

// jwtOrigin is the source {jwt: ...}.
type jwtOrigin struct {
	config *config.JWT
	from   *Source
}

// read refuses a bad token, but treats a missing one as no value. Otherwise a buyer could become a guest by damaging
// the token.
func (o *jwtOrigin) read(r *Request) (originValue, refusal.Refusal) {
	token, ok, refused := o.from.Read(r)
	if !ok {
		return originValue{}, refused
	}
	if strict.HasPrefixFold(token, "Bearer ") {
		token = strict.TrimBlanks(token[len("Bearer "):])
	}
	if r.buyer.cheapOnly && !r.settings.Tokens.IsCheap(o.config, token) {
		r.lookups.needed = true
		return originValue{}, r.RefuseLookup(errPutOff)
	}
	claim, reason := r.settings.Tokens.Verify(o.config, token)
	switch reason {
	case "":
		return originValue{value: claim}, refusal.None()
	case refusal.NoBuyer:
		return originValue{}, refusal.New(refusal.NoBuyer, "Your sign-in has expired or is not valid. Please sign in again.").As(refusal.ExpiredSignIn)
	case refusal.Unavailable:
		return originValue{}, refusal.Failed("the keys at jwks have not been fetched yet, so no token can be checked").After(time.Second)
	}
	return originValue{}, refusal.New(reason, "").After(time.Second)
}
