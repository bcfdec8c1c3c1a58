package request

import (
	"bytes"
	"unicode/utf8"

	"github.com/stockgate/stockgate/internal/refusal"
)

const (
	invalidJSON    = "The body is not one valid JSON value, or is nested too deeply or has too many values."
	foreignCharset = "The body must be in UTF-8."
)

// content is the body, decoded in every way that a shop might: one body can be both a form and JSON.
type content struct {
	decoded        bool
	problem        string
	isForm, isJSON bool
	form           fields
	json           document
	search         search
}

// media is what Content-Type says of a body.
type media uint8

const (
	opaqueMedia media = iota
	untypedMedia
	textMedia
	jsonMedia
	formMedia
	multipartMedia
)

// mediaOf goes by prefixes and parts of the type, as lenient frameworks do.
func mediaOf(contentType []byte) media {
	switch {
	case len(contentType) == 0:
		return untypedMedia
	case startsWith(contentType, "application/json"):
		return jsonMedia
	case startsWith(contentType, "application/x-www-form-urlencoded"):
		return formMedia
	case startsWith(contentType, "multipart/"):
		return multipartMedia
	case contains(contentType, "json"):
		return jsonMedia
	case startsWith(contentType, "text/plain"), contains(contentType, ","):
		return textMedia
	}
	return opaqueMedia
}

// decodeBody fills r.content, once.
func (r *Request) decodeBody() refusal.Refusal {
	if !r.content.decoded {
		body, refused := r.Body()
		if refused.IsSet() {
			return refused
		}
		if r.content.decoded = true; len(body) > 0 {
			r.content.problem = r.decode(body)
		}
	}
	if r.content.problem != "" {
		return refusal.New(refusal.BadRequest, r.content.problem)
	}
	return r.takeRoomForFields()
}

// takeRoomForFields counts a long list of fields as part of its body, since it can be many times larger.
func (r *Request) takeRoomForFields() refusal.Refusal {
	const fieldSize = 64
	count := len(r.content.form.list)
	if count > sureFields && !r.takeRoom(len(r.body.bytes)+len(r.body.inflated)+count*fieldSize) {
		return refusal.Shed(refusal.GatewayFull)
	}
	return refusal.None()
}

func (r *Request) decode(body []byte) (problem string) {
	if encoding, ok := r.header("Content-Encoding"); !ok || len(encoding) > 0 && !is(encoding, "identity") {
		return "The body must be sent without a Content-Encoding."
	}
	contentType, ok := r.header("Content-Type")
	if !ok || bytes.IndexByte(contentType, ',') >= 0 {
		return "The body must have one Content-Type."
	}
	if !readableCharsets(contentType) {
		return foreignCharset
	}
	c, kind := &r.content, mediaOf(contentType)
	if kind == jsonMedia || startsLikeJSON(body) {
		c.isJSON = utf8.Valid(body) && c.json.parse(body)
	}
	switch kind {
	case jsonMedia:
		if !c.isJSON {
			return invalidJSON
		}
	case formMedia, untypedMedia, multipartMedia:
		return r.decodeForm(body, contentType, kind)
	case opaqueMedia, textMedia:
	}
	return ""
}

func (r *Request) decodeForm(body, contentType []byte, kind media) (problem string) {
	c := &r.content
	c.isForm = kind != untypedMedia
	// Some shops read a form that has no type, or that comes with a GET, and some ignore it.
	odd := !c.isForm || r.HTTP.IsGet() || r.HTTP.IsHead()
	if kind == multipartMedia {
		if !r.addMultipart(body, contentType, odd) {
			return "The body is not a plain multipart form."
		}
	} else if !r.addURLEncoded(&c.form, body, odd) {
		return tooManyFields
	}
	for _, f := range c.form.list {
		if string(f.name) == "_charset_" && len(f.value) > 0 && !readableCharset(f.value) {
			return foreignCharset
		}
	}
	return ""
}

// readableCharsets checks every mention of a charset, since parsers differ on which one counts.
func readableCharsets(contentType []byte) bool {
	if bytes.IndexByte(contentType, '=') < 0 {
		return true
	}
	for parameter := range bytes.SplitSeq(contentType, []byte(";")) {
		name, value, _ := bytes.Cut(trimBlanks(parameter), []byte("="))
		if contains(parameter, "charset") && (!is(name, "charset") || !readableCharset(unquote(value))) {
			return false
		}
	}
	return true
}

// readableCharset lets Latin-1 in because Java's clients name it by default, and it cannot disguise ASCII.
func readableCharset(name []byte) bool {
	return is(name, "utf-8") || is(name, "utf8") || is(name, "us-ascii") || is(name, "iso-8859-1")
}

func startsLikeJSON(body []byte) bool {
	body = trimBlanks(body)
	return len(body) > 0 && (body[0] == '{' || body[0] == '[')
}

// is compares a protocol word, whose case does not matter.
func is(word []byte, want string) bool {
	return len(word) == len(want) && (string(word) == want || relateHeaders(word, want) == same)
}

func startsWith(text []byte, word string) bool {
	return len(text) >= len(word) && is(text[:len(word)], word)
}

func contains(text []byte, word string) bool {
	for i := range text {
		if lowerASCII(text[i]) == word[0] && startsWith(text[i:], word) {
			return true
		}
	}
	return false
}
