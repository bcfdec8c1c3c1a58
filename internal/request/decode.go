package request

import (
	"bytes"

	"github.com/stockgate/stockgate/internal/refusal"
	"github.com/stockgate/stockgate/internal/request/strict"
)

// parsedHeaders returns the headers as they arrived. fasthttp's own accessors would mix in trailers, rewrite cookies,
// and show what forwarding has changed.
func (r *Request) parsedHeaders() *strict.Headers {
	if !r.parsed.headers {
		block := r.HTTP.Request.Header.RawHeaders()
		if len(block) == 0 { // the request was built in memory
			_, block, _ = bytes.Cut(r.keep(r.HTTP.Request.Header.AppendBytes(r.scratch)), []byte("\n"))
		}
		r.headers.Parse(block)
		r.parsed.headers = true
	}
	return &r.headers
}

// parseQuery fills r.query, once. It reads the raw target, since that is what the shop receives.
func (r *Request) parseQuery() refusal.Refusal {
	if !r.parsed.query && !r.query.ParseQuery(r.HTTP.Request.Header.RequestURI()) {
		return refusal.New(refusal.BadRequest, "The query has too many fields.")
	}
	r.parsed.query = true
	return refusal.None()
}

// decodeBody fills r.content, once.
func (r *Request) decodeBody() refusal.Refusal {
	if !r.parsed.body {
		body, refused := r.Body()
		if refused.IsSet() {
			return refused
		}
		r.parsed.body = true
		r.content.Decode(body, r.parsedHeaders(), r.HTTP.IsGet() || r.HTTP.IsHead())
	}
	if r.content.Problem != "" {
		return refusal.New(refusal.BadRequest, r.content.Problem)
	}
	return r.reserveMemoryForFields()
}

// decodeJSON refuses a body that is there and is not JSON.
func (r *Request) decodeJSON(orForm bool) refusal.Refusal {
	if refused := r.decodeBody(); refused.IsSet() {
		return refused
	}
	if r.content.IsJSON || r.content.IsEmpty() || orForm && r.content.IsPlainForm() {
		return refusal.None()
	}
	return refusal.New(refusal.BadRequest, strict.InvalidJSON)
}

// searchBody decodes the body. If the body is malformed, it lists every field that a lenient shop might find there.
func (r *Request) searchBody() refusal.Refusal {
	if refused := r.decodeBody(); !refused.IsSet() || r.content.Problem == "" {
		return refused
	}
	texts, _ := r.BodyTexts() // Search reports a body that has none
	if unsearchable := r.content.Search(texts, r.parsedHeaders()); unsearchable != "" {
		return refusal.New(refusal.BadRequest, unsearchable)
	}
	return r.reserveMemoryForFields()
}

// reserveMemoryForFields counts a long list of fields as part of its body, since it can be many times larger.
func (r *Request) reserveMemoryForFields() refusal.Refusal {
	const fieldSize = 64
	count := len(r.content.Form.All())
	if count > strict.UsualFieldLimit && !r.mayKeepBody(len(r.body.bytes)+len(r.body.inflated)+count*fieldSize) {
		return refusal.Shed(refusal.GatewayFull)
	}
	return refusal.None()
}

// BodyTexts returns the body as it was sent, which is what PHP reads, and also decompressed if it is compressed.
func (r *Request) BodyTexts() ([][]byte, refusal.Refusal) {
	body, refused := r.Body()
	if refused.IsSet() {
		return nil, refused
	}
	codings := r.parsedHeaders().Codings()
	if len(codings) == 0 || len(body) == 0 {
		return [][]byte{body}, refusal.None()
	}
	if !r.body.inflateTried && len(codings) == 1 {
		r.body.inflateTried = true
		if plain, ok := strict.Inflate(body, codings[0], r.settings.MaxBodySize); ok && r.mayKeepBody(len(body)+len(plain)) {
			r.body.inflated = plain
		}
	}
	if r.body.inflated == nil {
		return nil, refusal.New(refusal.BadRequest, strict.HiddenByCoding)
	}
	return [][]byte{body, r.body.inflated}, refusal.None()
}
