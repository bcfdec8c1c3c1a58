package request

import (
	"bytes"
	"slices"
	"strings"
	"unsafe"

	"github.com/stockgate/stockgate/internal/config"
	"github.com/stockgate/stockgate/internal/refusal"
)

// escaper appends text in the form that keeps it text where it stands.
type escaper func(dst []byte, text string) []byte

// template is an operator's text, with placeholders that a refusal fills.
type template struct {
	pieces  config.Template
	escape  escaper
	needsID bool
	// holdsURL means that {captcha_url} stands as it is, unless it comes in another URL's query.
	holdsURL bool
}

func newTemplate(text string, escape escaper) *template {
	pieces := config.ParseTemplate(text)
	needsID := slices.ContainsFunc(pieces, func(p config.Piece) bool { return p.Param == "request_id" })
	return &template{pieces: pieces, escape: escape, needsID: needsID}
}

func (r *Request) fill(t *template, refused refusal.Refusal) []byte {
	if t.needsID {
		r.ID() // it is kept in scratch, so it must be there before the text begins
	}
	text := r.scratch
	for _, piece := range t.pieces {
		text = append(text, piece.Text...)
		if piece.Param == "captcha_url" && t.holdsURL && !bytes.ContainsAny(text[len(r.scratch):], "?#") {
			text = append(text, refused.CaptchaURL...)
		} else if piece.Param != "" {
			text = t.escape(text, r.placeholder(piece.Param, refused))
		}
	}
	return r.keep(text)
}

// placeholder has a case for each of config.Placeholders.
func (r *Request) placeholder(name string, refused refusal.Refusal) string {
	switch name {
	case "reason":
		return string(refused.Reason)
	case "message":
		return refused.Text()
	case "captcha_url":
		return refused.CaptchaURL
	case "request_id":
		return unsafe.String(unsafe.SliceData(r.id), len(r.id)) //nolint:gosec // a copy would allocate, and escapers keep nothing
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
		t.escape, t.holdsURL = appendURLText, true
	case "Set-Cookie":
		t.escape = appendURLText
	}
	return t
}
