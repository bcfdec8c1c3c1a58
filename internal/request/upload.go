package request

import (
	"slices"

	"github.com/stockgate/stockgate/internal/refusal"
	"github.com/stockgate/stockgate/internal/request/strict"
)

// watch is a source of a has that was taken to be absent from an upload.
type watch struct {
	choice    *choice
	parameter *parameter
}

// watchUpload reports whether the body is a multipart upload too large to hold, which is then searched for c's field
// while it is forwarded.
func (r *Request) watchUpload(c *choice, p *parameter) bool {
	if r.body.failure != refusal.TooLarge || !r.parsedHeaders().CanWatchUpload() {
		return false
	}
	r.body.watches = append(r.body.watches, watch{c, p})
	return true
}

// ForgetWatches undoes what matching has asked of an upload, and reports whether it had asked anything.
func (r *Request) ForgetWatches() bool {
	had := len(r.body.watches) > 0
	r.body.watches = nil
	return had
}

// RefuseUpload is the refusal for a body whose stream ended with an error.
func (r *Request) RefuseUpload() refusal.Refusal {
	if r.body.stopped {
		return refusal.New(refusal.TooLarge, "The upload may have a field that places an order, and is too large to be checked as one.")
	}
	return refusal.New(refusal.BadRequest, "The request's body did not arrive whole.")
}

func (b *body) allowsField(f strict.Field) bool {
	return !slices.ContainsFunc(b.watches, func(w watch) bool {
		return w.parameter.Matches(f.Name) && (f.UnknownValue || w.choice.yields(f.Value) || w.choice.asksOnlyPresence())
	})
}
