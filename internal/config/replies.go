package config

import (
	"cmp"
	"encoding/json"
	"maps"
	"mime"
	"net/textproto"
	"slices"
	"strings"

	"github.com/stockgate/stockgate/internal/refusal"
)

// Reasons lists the reasons of refusals.
func Reasons() (names []string) {
	for _, reason := range refusal.Reasons() {
		names = append(names, string(reason))
	}
	return names
}

// Placeholders lists what a reply may have in braces.
func Placeholders() []string { return []string{"reason", "message", "request_id", "captcha_url"} }

// Replies reshapes refusals. Its keys are reasons, and "default".
type Replies map[string]*Reply

// Reply is the shape of a refusal. What it leaves out is inherited: see ReplyTo.
type Reply struct {
	// Status defaults to the reason's own, or to 303 with Redirect.
	Status int `yaml:"status" min:"200" max:"599"`
	// At most one of JSON, Body and Redirect is set. With none, the body is the built-in one.
	JSON     JSONText `yaml:"json"`
	Body     *string  `yaml:"body"`
	Redirect string   `yaml:"redirect"`
	// ContentType defaults to JSON's or to plain text's.
	ContentType string            `yaml:"content_type"`
	Headers     map[string]string `yaml:"headers" max:"64"`
}

const (
	maxReplyBody = 256 << 10
	seeOther     = 303
)

// ReplyTo is the reply to a reason with all that it inherits, or nil if nothing reshapes it.
// JSON is given as Body. The nearest scope comes first; in each, the reason comes before default.
func ReplyTo(reason string, scopes ...Replies) *Reply {
	var merged *Reply
	for _, scope := range slices.Backward(scopes) {
		for _, layer := range []*Reply{scope["default"], scope[reason]} {
			if layer != nil {
				merged = cmp.Or(merged, &Reply{Headers: map[string]string{}})
				merged.overlay(layer)
			}
		}
	}
	return merged
}

// overlay drops an inherited status or content type that belongs to another kind of reply.
func (r *Reply) overlay(over *Reply) {
	if over.Redirect != "" {
		if r.Redirect == "" {
			r.Status = seeOther
		}
		r.Redirect, r.Body, r.JSON, r.ContentType = over.Redirect, nil, "", ""
	}
	if over.Body != nil || over.JSON != "" {
		if r.Redirect != "" {
			r.Status, r.Redirect = 0, ""
		}
		if r.JSON != "" && over.JSON == "" {
			r.ContentType = ""
		}
		if r.JSON == "" && over.JSON != "" {
			r.ContentType = "application/json; charset=utf-8"
		}
		r.Body, r.JSON = cmp.Or(over.Body, new(string(over.JSON))), over.JSON
		r.ContentType = cmp.Or(r.ContentType, "text/plain; charset=utf-8")
	}
	r.Status, r.ContentType = cmp.Or(over.Status, r.Status), cmp.Or(over.ContentType, r.ContentType)
	for name, value := range over.Headers {
		r.Headers[textproto.CanonicalMIMEHeaderKey(name)] = value
	}
}

func (rs Replies) check(at *place, c *Config) {
	known := append(Reasons(), "default")
	for _, reason := range slices.Sorted(maps.Keys(rs)) {
		entry := at.key(reason)
		if !slices.Contains(known, reason) {
			entry.keyErrorf("unknown reason %s; %s", quote(reason), suggest(reason, known))
		}
		if r := rs[reason]; r != nil && reason != "captcha_required" && strings.Contains(r.Redirect, "{captcha_url}") {
			entry.key("redirect").errorf("{captcha_url} is empty for other reasons than captcha_required; move this reply there")
		}
		if !entry.broken {
			ReplyTo(reason, rs, c.Replies).checkWhole(entry)
		}
	}
}

// checkWhole finds what shows only once a reply has inherited the rest.
func (r *Reply) checkWhole(at *place) {
	switch redirects := slices.Contains([]int{301, 302, 303, 307, 308}, r.Status); {
	case r.Redirect != "" && !redirects:
		at.key("status").errorf("%d does not redirect; write 303, or give this reply a json or body", r.Status)
	case r.Redirect == "" && r.Status/100 == 3:
		at.key("status").errorf("%d needs somewhere to go; add redirect: /sold-out, or change the status", r.Status)
	case r.Status == 204 && r.Body != nil && *r.Body != "":
		at.key("status").errorf("204 cannot have a body; write 200")
	case r.Body == nil && r.ContentType != "":
		at.key("content_type").keyErrorf("has no body to describe; add body, or remove it")
	case r.Body == nil:
	case len(*r.Body) > maxReplyBody:
		at.keyErrorf("the body is %d bytes long; keep it to %d, or redirect to a page", len(*r.Body), maxReplyBody)
	case strings.Contains(strings.ToLower(r.ContentType), "json") && !json.Valid([]byte(ParseTemplate(*r.Body).with("x"))):
		at.key("body").errorf("is not valid JSON with its placeholders inside strings; use json: in its place, or change content_type")
	}
}

func (r *Reply) check(at *place, _ *Config) {
	first := ""
	for _, key := range []string{"json", "body", "redirect"} {
		if content := at.key(key); content.given && first != "" {
			content.keyErrorf("cannot go with %s; keep one", first)
		} else if content.given {
			first = key
		}
	}
	checkPlaceholders(at.key("body"))
	if target := at.key("redirect"); target.sound() {
		checkPlaceholders(target)
		if r.Redirect == "" || strings.ContainsFunc(r.Redirect, func(c rune) bool { return c <= ' ' || c > '~' }) {
			target.errorf("is not a URL; percent-escape spaces and other letters than ASCII, as in /sold%%20out")
		}
	}
	if kind := at.key("content_type"); kind.sound() {
		if name, _, err := mime.ParseMediaType(r.ContentType); err != nil || !strings.Contains(name, "/") || strings.ContainsFunc(r.ContentType, isInvisible) {
			kind.errorf("%s is not a media type; write one such as text/html; charset=utf-8", kind.shown())
		}
	}
	r.checkHeaders(at.key("headers"))
}

func (r *Reply) checkHeaders(at *place) {
	seen := map[string]bool{}
	for _, name := range slices.Sorted(maps.Keys(r.Headers)) {
		header, lower := at.key(name), strings.ToLower(name)
		switch {
		case !isToken(name) || isFraming(name) || lower == "date" || lower == "trailer":
			header.keyErrorf("is not a header that can be set; remove it")
		case lower == "stockgate-reason" || lower == "cache-control" || lower == "retry-after":
			header.keyErrorf("is the gateway's to set on every refusal; remove it")
		case lower == "content-type":
			header.keyErrorf("has a key of its own; write content_type beside headers")
		case lower == "location":
			header.keyErrorf("has a key of its own; write redirect beside headers")
		case seen[lower]:
			header.keyErrorf("is there twice, in different letter case; keep one")
		case strings.ContainsFunc(r.Headers[name], isInvisible):
			header.errorf("holds a line break or control character; keep it to one line")
		default:
			checkPlaceholders(header)
		}
		seen[lower] = true
	}
}

func checkPlaceholders(at *place) {
	for _, name := range ParseTemplate(at.text).names() {
		if known := Placeholders(); !slices.Contains(known, name) {
			at.errorf("unknown placeholder {%s}; %s", name, suggest(name, known))
		}
	}
}
