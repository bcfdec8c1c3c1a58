package broker

import (
	"encoding/json"
	"net/http"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/stockgate/stockgate/internal/stock/rules"
)

// Order is a winner's request, for a consumer to place.
type Order struct {
	HoldID  string       `json:"hold_id"`
	Sale    string       `json:"sale"`
	Buyer   string       `json:"buyer"`
	Lines   []rules.Line `json:"lines"`
	Route   string       `json:"route"`
	Created time.Time    `json:"created_at"`

	Method string `json:"-"`
	// Target is the path and query, as they came.
	Target string `json:"-"`
	// Headers may be all of the request's: Message leaves out those that do not travel.
	Headers http.Header `json:"-"`
	Body    []byte      `json:"-"`
	// Forward is the broker's setting of that name.
	Forward []string `json:"-"`
}

type envelope struct {
	Order
	Request sentRequest `json:"request"`
}

type sentRequest struct {
	Method  string      `json:"method"`
	Target  string      `json:"target"`
	Headers http.Header `json:"headers"`
	Body    *string     `json:"body,omitempty"`
	// Bytes stands in for a body that a JSON string would damage.
	Bytes []byte `json:"body_base64,omitempty"`
}

// Message is keyed by the hold id.
func (o Order) Message() Message {
	request := sentRequest{Method: o.Method, Target: o.Target, Headers: http.Header{}}
	for name, values := range o.Headers {
		if name = http.CanonicalHeaderKey(name); o.travels(name) {
			request.Headers[name] = append(request.Headers[name], values...)
		}
	}
	if utf8.Valid(o.Body) {
		request.Body = new(string(o.Body))
	} else {
		request.Bytes = o.Body
	}
	o.Created = o.Created.UTC()
	body, _ := json.Marshal(envelope{o, request}) // nothing in it can fail
	return Message{ID: o.HoldID, Key: o.HoldID, Type: "order", Body: body}
}

// travels uses a list of allowed headers, because a broker stores messages unencrypted, and a credential may have any
// name.
func (o Order) travels(name string) bool {
	switch name {
	case "Host", "Content-Type", "Content-Encoding", "Accept-Language", "User-Agent", "X-Forwarded-For":
		return true
	}
	return slices.ContainsFunc(o.Forward, func(f string) bool { return strings.EqualFold(f, name) })
}
