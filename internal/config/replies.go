package config

import (
	"cmp"
	"encoding/json"
	"maps"
	"mime"
	"net/textproto"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/stockgate/stockgate/internal/config/decode"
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
func Placeholders() []string {
	return []string{"reason", "message", "request_id", "captcha_url", "retry_after", "starts", "ticket_url", "room_url"}
}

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

	isDefault bool
}

// IsDefault reports whether a reply from ReplyTo has its json, body or redirect from an entry named default.
func (r *Reply) IsDefault() bool { return r.isDefault }

// IsDeadEnd reports whether a reply from ReplyTo leaves out the link to the captcha or the room, which the built-in
// reply to that reason has.
func (r *Reply) IsDeadEnd(reason refusal.Reason) bool {
	link := map[refusal.Reason]string{refusal.CaptchaRequired: "{captcha_url}", refusal.Waiting: "{room_url}"}[reason]
	if link == "" || r.Body == nil && r.Redirect == "" {
		return false
	}
	texts := append(slices.Collect(maps.Values(r.Headers)), r.Redirect, *cmp.Or(r.Body, new("")))
	return !slices.ContainsFunc(texts, func(text string) bool {
		return strings.Contains(text, link) || strings.Contains(text, "/_stockgate/")
	})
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
		for _, key := range []string{"default", reason} {
			layer := scope[key]
			if layer == nil {
				continue
			}
			merged = cmp.Or(merged, &Reply{Headers: map[string]string{}})
			merged.overlay(layer)
			if layer.Redirect != "" || layer.Body != nil || layer.JSON != "" {
				merged.isDefault = key == "default"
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

func (rs Replies) Check(at *decode.Place, c *Config) {
	known := append(Reasons(), "default")
	for _, reason := range slices.Sorted(maps.Keys(rs)) {
		entry := at.Key(reason)
		if !slices.Contains(known, reason) {
			entry.KeyErrorf("unknown reason %s; %s", decode.Quote(reason), decode.Suggest(reason, known))
		}
		if r := rs[reason]; r != nil && reason != "captcha_required" && strings.Contains(r.Redirect, "{captcha_url}") {
			entry.Key("redirect").Errorf("{captcha_url} is empty for other reasons than captcha_required; move this reply there")
		}
		if r := rs[reason]; r != nil && reason != "in_progress" && strings.Contains(r.Redirect, "{ticket_url}") {
			entry.Key("redirect").Errorf("{ticket_url} is empty for other reasons than in_progress; move this reply there")
		}
		if r := rs[reason]; r != nil && reason != "waiting" && strings.Contains(r.Redirect, "{room_url}") {
			entry.Key("redirect").Errorf("{room_url} is empty for other reasons than waiting; move this reply there")
		}
		if !entry.HasError {
			ReplyTo(reason, rs, c.Replies).checkMerged(entry)
		}
	}
}

// checkCaptchaReply warns, at a route's captcha filter, of a reply that leaves buyers with no way to the captcha.
// JSON or a redirect that was written for this reason is trusted to suit the shop's front end.
func (r *Route) checkCaptchaReply(at *decode.Place, c *Config) {
	switch reply := ReplyTo(string(refusal.CaptchaRequired), r.Replies, c.Replies); {
	case reply == nil || !reply.IsDeadEnd(refusal.CaptchaRequired):
	case reply.IsDefault():
		at.Warnf("the default reply has no {captcha_url}, so browsers get the built-in page in its place, and scripts cannot find the captcha; add a reply for captcha_required beside default")
	case strings.Contains(strings.ToLower(reply.ContentType), "html"):
		at.Warnf(`the page for captcha_required does not lead to the captcha, so nobody can order; add <a href="{captcha_url}">Continue</a> to it`)
	}
}

// checkRoomReply warns, at a route's room filter, of a page that is shown in place of the room's and does not lead there.
func (r *Route) checkRoomReply(at *decode.Place, c *Config) {
	reply := ReplyTo(string(refusal.Waiting), r.Replies, c.Replies)
	if reply != nil && !reply.IsDefault() && reply.IsDeadEnd(refusal.Waiting) && strings.Contains(strings.ToLower(reply.ContentType), "html") {
		at.Warnf(`the page for waiting does not lead to the room, so nobody can join; add <a href="{room_url}">Continue</a> to it`)
	}
}

// checkMerged finds the mistakes that show only after a reply has inherited its other fields.
func (r *Reply) checkMerged(at *decode.Place) {
	switch redirects := slices.Contains([]int{301, 302, 303, 307, 308}, r.Status); {
	case r.Redirect != "" && !redirects:
		at.Key("status").Errorf("%d does not redirect; write 303, or give this reply a json or body", r.Status)
	case r.Redirect == "" && r.Status/100 == 3:
		at.Key("status").Errorf("%d needs somewhere to go; add redirect: /sold-out, or change the status", r.Status)
	case r.Status == 204 && r.Body != nil && *r.Body != "":
		at.Key("status").Errorf("204 cannot have a body; write 200")
	case r.Body == nil && r.ContentType != "":
		at.Key("content_type").KeyErrorf("has no body to describe; add body, or remove it")
	case r.Body == nil:
	case len(*r.Body) > maxReplyBody:
		at.KeyErrorf("the body is %d bytes long; keep it to %d, or redirect to a page", len(*r.Body), maxReplyBody)
	case strings.Contains(strings.ToLower(r.ContentType), "json") && !json.Valid([]byte(ParseTemplate(*r.Body).with("x"))):
		at.Key("body").Errorf("is not valid JSON with its placeholders inside strings; use json: in its place, or change content_type")
	}
}

func (r *Reply) Check(at *decode.Place, _ *Config) {
	first := ""
	for _, key := range []string{"json", "body", "redirect"} {
		if content := at.Key(key); content.Given && first != "" {
			content.KeyErrorf("cannot go with %s; keep one", first)
		} else if content.Given {
			first = key
		}
	}
	checkPlaceholders(at.Key("body"))
	if target := at.Key("redirect"); target.Valid() {
		checkPlaceholders(target)
		if r.Redirect == "" || strings.ContainsFunc(r.Redirect, func(c rune) bool { return c <= ' ' || c > '~' }) {
			target.Errorf("is not a URL; percent-escape spaces and other letters than ASCII, as in /sold%%20out")
		}
	}
	if kind := at.Key("content_type"); kind.Valid() {
		if name, _, err := mime.ParseMediaType(r.ContentType); err != nil || !strings.Contains(name, "/") || strings.ContainsFunc(r.ContentType, decode.IsInvisible) {
			kind.Errorf("%s is not a media type; write one such as text/html; charset=utf-8", kind.Display())
		}
	}
	r.checkHeaders(at.Key("headers"))
}

func (r *Reply) checkHeaders(at *decode.Place) {
	seen := map[string]bool{}
	for _, name := range slices.Sorted(maps.Keys(r.Headers)) {
		header, lower := at.Key(name), strings.ToLower(name)
		switch {
		case !isToken(name) || isFraming(name) || lower == "date" || lower == "trailer":
			header.KeyErrorf("is not a header that can be set; remove it")
		case lower == "stockgate-reason" || lower == "cache-control" || lower == "retry-after":
			header.KeyErrorf("is the gateway's to set on every refusal; remove it")
		case lower == "content-type":
			header.KeyErrorf("has a key of its own; write content_type beside headers")
		case lower == "location":
			header.KeyErrorf("has a key of its own; write redirect beside headers")
		case seen[lower]:
			header.KeyErrorf("is there twice, in different letter case; keep one")
		case strings.ContainsFunc(r.Headers[name], decode.IsInvisible):
			header.Errorf("holds a line break or control character; keep it to one line")
		default:
			checkPlaceholders(header)
		}
		seen[lower] = true
	}
}

func checkPlaceholders(at *decode.Place) {
	for _, name := range ParseTemplate(at.Text).names() {
		if known := Placeholders(); !slices.Contains(known, name) {
			at.Errorf("unknown placeholder {%s}; %s", name, decode.Suggest(name, known))
		}
	}
}

// maxJSONDepth also stops an alias that contains itself.
const maxJSONDepth = 32

// JSONText is any YAML value as JSON, with its keys in the order written and every digit kept.
// Placeholders stand only inside its strings.
type JSONText string

func (j *JSONText) DecodeYAML(at *decode.Place, n *yaml.Node) {
	*j = JSONText(appendJSON(at, nil, n, 0))
}

func appendJSON(at *decode.Place, dst []byte, n *yaml.Node, depth int) []byte {
	n = decode.Unalias(n)
	at.Given, at.ValueAt = true, decode.PositionOf(n)
	switch {
	case !at.Spend(1 + len(n.Value)/16):
	case depth > maxJSONDepth:
		at.Unreadablef("holds itself, or is nested over %d deep; flatten it", maxJSONDepth)
	case n.Kind == yaml.MappingNode:
		return appendObject(at, dst, n, depth)
	case n.Kind == yaml.SequenceNode:
		dst = append(dst, '[')
		for i, item := range n.Content {
			if i > 0 {
				dst = append(dst, ',')
			}
			dst = appendJSON(at.Index(i), dst, item, depth+1)
		}
		return append(dst, ']')
	case decode.IsNull(n):
		return append(dst, "null"...)
	case n.ShortTag() == "!!bool":
		return append(dst, strings.ToLower(n.Value)...)
	case n.ShortTag() == "!!int" || n.ShortTag() == "!!float":
		if !json.Valid([]byte(n.Value)) {
			at.Errorf("%s is not a number in JSON; write plain decimal digits, or put it in quotes", decode.Quote(n.Value))
		}
		return append(dst, n.Value...)
	case !strings.HasPrefix(n.ShortTag(), "!!"):
		at.Unreadablef("! starts a YAML tag, and none is known; put the value in quotes")
	case at.ReadText(n):
		checkPlaceholders(at)
		return appendJSONString(dst, at.Text)
	}
	return dst
}

func appendObject(at *decode.Place, dst []byte, n *yaml.Node, depth int) []byte {
	entries := at.Entries(n)
	dst = append(dst, '{')
	for i, e := range entries {
		if i > 0 {
			dst = append(dst, ',')
		}
		name, child := e.Key.Value, at.Enter(e)
		if len(entries) == 1 && decode.IsNull(e.Value) && e.Value.Value == "" && slices.Contains(Placeholders(), name) {
			at.Errorf(`YAML reads {%s} as a mapping; write "{%[1]s}" in quotes`, name)
		}
		if len(ParseTemplate(name).names()) > 0 {
			child.KeyErrorf("{...} is filled in in values, not in keys; write the name out")
		}
		dst = appendJSON(child, append(appendJSONString(dst, name), ':'), e.Value, depth+1)
	}
	return append(dst, '}')
}

func appendJSONString(dst []byte, text string) []byte {
	quoted, _ := json.Marshal(text) // a string always has a JSON form
	return append(dst, quoted...)
}
