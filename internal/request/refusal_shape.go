package request

import (
	"maps"
	"slices"

	"github.com/valyala/fasthttp"

	"github.com/stockgate/stockgate/internal/config"
	"github.com/stockgate/stockgate/internal/refusal"
)

// Replies is how a route's refusals are written. It is built once, and shared by its requests.
type Replies struct {
	shapes map[refusal.Reason]shape
	finish func(*fasthttp.RequestCtx)
}

// shape is the reply to one reason. Its zero value is the built-in reply.
type shape struct {
	status      int
	contentType string
	body        *template
	headers     []shapedHeader
}

type shapedHeader struct {
	name  string
	value *template
}

// NewReplies compiles the scopes, of which the nearest comes first. If finish is not nil, it is
// called on each refusal once that is written.
func NewReplies(finish func(*fasthttp.RequestCtx), scopes ...config.Replies) *Replies {
	replies := &Replies{shapes: map[refusal.Reason]shape{}, finish: finish}
	for _, reason := range config.Reasons() {
		if reply := config.ReplyTo(reason, scopes...); reply != nil {
			replies.shapes[refusal.Reason(reason)] = newShape(reply)
		}
	}
	return replies
}

func newShape(reply *config.Reply) shape {
	s := shape{status: reply.Status, contentType: reply.ContentType}
	if reply.Redirect != "" {
		s.headers = append(s.headers, shapedHeader{fasthttp.HeaderLocation, newHeaderTemplate(fasthttp.HeaderLocation, reply.Redirect)})
		s.body, s.contentType = newTemplate("", nil), "text/plain; charset=utf-8"
	} else if reply.Body != nil {
		s.body = newTemplate(*reply.Body, bodyEscaper(reply.ContentType))
	}
	for _, name := range slices.Sorted(maps.Keys(reply.Headers)) {
		s.headers = append(s.headers, shapedHeader{name, newHeaderTemplate(name, reply.Headers[name])})
	}
	return s
}

// SetReplies says how WriteRefusal writes. Without it, the replies are the built-in ones.
func (r *Request) SetReplies(replies *Replies) { r.replies = replies }
