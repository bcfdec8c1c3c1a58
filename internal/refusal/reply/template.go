package reply

import (
	"bytes"
	"strings"
	"unsafe"

	"github.com/stockgate/stockgate/internal/config"
	"github.com/stockgate/stockgate/internal/refusal"
)

// escaper appends text to dst, escaped so that it cannot change the meaning of what surrounds it.
type escaper func(dst []byte, text string) []byte

// template is an operator's text, with placeholders that a refusal fills.
type template struct {
	pieces config.Template
	escape escaper
	// isURL means that {captcha_url} is not escaped, unless it is inside the query of another URL.
	isURL bool
}

func newTemplate(text string, escape escaper) *template {
	return &template{pieces: config.ParseTemplate(text), escape: escape}
}

// fill appends the text, with its placeholders filled, to dst.
func (t *template) fill(dst []byte, refused *refusal.Refusal, requestID []byte) []byte {
	start := len(dst)
	for _, piece := range t.pieces {
		dst = append(dst, piece.Text...)
		if piece.Param == "captcha_url" && t.isURL && !bytes.ContainsAny(dst[start:], "?#") {
			dst = append(dst, refused.CaptchaURL...)
		} else if piece.Param != "" {
			dst = t.escape(dst, placeholder(piece.Param, refused, requestID))
		}
	}
	return dst
}

// placeholder has a case for each of config.Placeholders.
func placeholder(name string, refused *refusal.Refusal, requestID []byte) string {
	switch name {
	case "reason":
		return string(refused.Reason)
	case "message":
		return refused.Text()
	case "captcha_url":
		return refused.CaptchaURL
	case "request_id":
		return unsafe.String(unsafe.SliceData(requestID), len(requestID)) //nolint:gosec // a copy would allocate, and escapers keep nothing
	}
	return ""
}

func bodyEscaper(contentType string) escaper {
	mediaType, _, _ := strings.Cut(strings.ToLower(contentType), ";")
	switch {
	case strings.Contains(mediaType, "json"), strings.Contains(mediaType, "script"):
		return appendJSONText
	case strings.Contains(mediaType, "html"), strings.Contains(mediaType, "xml"):
		return appendMarkupText
	case strings.Contains(mediaType, "urlencoded"):
		return appendURLText
	}
	return func(dst []byte, text string) []byte { return append(dst, text...) }
}

// newHeaderTemplate percent-escapes in the headers that hold a URL, or in which ; starts an attribute.
func newHeaderTemplate(name, text string) *template {
	t := newTemplate(text, appendHeaderText)
	switch name {
	case "Location", "Content-Location", "Link", "Refresh":
		t.escape, t.isURL = appendURLText, true
	case "Set-Cookie":
		t.escape = appendURLText
	}
	return t
}
