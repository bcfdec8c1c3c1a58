package strict

import (
	"bytes"
	"unicode/utf8"
)

const (
	// InvalidJSON is the Problem of a body that should be JSON and is not.
	InvalidJSON    = "The body is not one valid JSON value, or is nested too deeply or has too many values."
	foreignCharset = "The body must be in UTF-8."
)

// Body is a request's body, decoded in every way that a shop might: one body can be both a form and JSON.
type Body struct {
	// Problem tells the client why no value can be taken from the body. It is empty for a good body.
	Problem        string
	IsForm, IsJSON bool
	Form           Fields
	JSON           JSON

	raw    []byte
	search search
}

// Emptied returns an empty body that reuses b's memory.
func (b *Body) Emptied() Body { return Body{Form: b.Form.Emptied(), JSON: b.JSON.emptied()} }

// Decode reads the bytes of a body, once. unexpected is true for a method that normally has no body.
func (b *Body) Decode(raw []byte, headers *Headers, unexpected bool) {
	b.raw = raw
	if len(raw) > 0 {
		b.Problem = b.decode(raw, headers, unexpected)
	}
}

// IsEmpty reports whether no bytes were decoded.
func (b *Body) IsEmpty() bool { return len(b.raw) == 0 }

// IsPlainForm reports whether the body is a form that no shop would try to read as JSON.
func (b *Body) IsPlainForm() bool { return b.IsForm && !startsLikeJSON(b.raw) }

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

// mediaOf matches prefixes and parts of the type, as lenient frameworks do.
func mediaOf(contentType []byte) media {
	switch {
	case len(contentType) == 0:
		return untypedMedia
	case HasPrefixFold(contentType, "application/json"):
		return jsonMedia
	case HasPrefixFold(contentType, "application/x-www-form-urlencoded"):
		return formMedia
	case HasPrefixFold(contentType, "multipart/"):
		return multipartMedia
	case containsFold(contentType, "json"):
		return jsonMedia
	case HasPrefixFold(contentType, "text/plain"), containsFold(contentType, ","):
		return textMedia
	}
	return opaqueMedia
}

func (b *Body) decode(body []byte, headers *Headers, unexpected bool) (problem string) {
	if encoding, ok := headers.Get("Content-Encoding"); !ok || len(encoding) > 0 && !EqualFold(encoding, "identity") {
		return "The body must be sent without a Content-Encoding."
	}
	contentType, ok := headers.Get("Content-Type")
	if !ok || bytes.IndexByte(contentType, ',') >= 0 {
		return "The body must have one Content-Type."
	}
	if !readableCharsets(contentType) {
		return foreignCharset
	}
	kind := mediaOf(contentType)
	if kind == jsonMedia || startsLikeJSON(body) {
		b.IsJSON = utf8.Valid(body) && b.JSON.Parse(body)
	}
	switch kind {
	case jsonMedia:
		if !b.IsJSON {
			return InvalidJSON
		}
	case formMedia, untypedMedia, multipartMedia:
		return b.decodeForm(body, contentType, kind, unexpected)
	case opaqueMedia, textMedia:
	}
	return ""
}

func (b *Body) decodeForm(body, contentType []byte, kind media, unexpected bool) (problem string) {
	b.IsForm = kind != untypedMedia
	// Some shops read a form that has no type, or that comes with a GET, and some ignore it.
	ambiguous := !b.IsForm || unexpected
	if kind == multipartMedia {
		if !b.Form.addMultipart(body, contentType, ambiguous) {
			return "The body is not a plain multipart form."
		}
	} else if !b.Form.addURLEncoded(body, ambiguous) {
		return tooManyFields
	}
	for _, f := range b.Form.list {
		if string(f.Name) == "_charset_" && len(f.Value) > 0 && !readableCharset(f.Value) {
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
		name, value, _ := bytes.Cut(TrimBlanks(parameter), []byte("="))
		if containsFold(parameter, "charset") && (!EqualFold(name, "charset") || !readableCharset(unquote(value))) {
			return false
		}
	}
	return true
}

// readableCharset allows Latin-1, because Java clients send it by default and it cannot disguise ASCII.
func readableCharset(name []byte) bool {
	return EqualFold(name, "utf-8") || EqualFold(name, "utf8") || EqualFold(name, "us-ascii") || EqualFold(name, "iso-8859-1")
}

func startsLikeJSON(body []byte) bool {
	body = TrimBlanks(body)
	return len(body) > 0 && (body[0] == '{' || body[0] == '[')
}

// MayHaveFields reports whether the Content-Type lets a shop look for fields in the body.
func (hs *Headers) MayHaveFields() bool {
	contentType, ok := hs.Get("Content-Type")
	return !ok || mediaOf(contentType) != opaqueMedia
}
