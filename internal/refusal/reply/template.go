package reply

import (
	"bytes"
	"strconv"
	"strings"
	"time"
	"unsafe"

	"github.com/stockgate/stockgate/internal/config"
	"github.com/stockgate/stockgate/internal/page"
)

// escaper appends text to dst, escaped so that it cannot change the meaning of what surrounds it.
type escaper func(dst []byte, text string) []byte

// template is an operator's text, with placeholders that a refusal fills.
type template struct {
	pieces config.Template
	escape escaper
	// isURL means that a placeholder for a URL is not escaped, unless it is inside the query of another URL.
	isURL bool
}

func newTemplate(text string, escape escaper) *template {
	return &template{pieces: config.ParseTemplate(text), escape: escape}
}

// fill appends the text, with its placeholders filled, to dst.
func (t *template) fill(dst []byte, a *answer) []byte {
	start := len(dst)
	for _, piece := range t.pieces {
		dst = append(dst, piece.Text...)
		switch {
		case piece.Param == "":
		case piece.Param == "retry_after": // this and the time need no escaping anywhere
			if a.seconds > 0 {
				dst = strconv.AppendInt(dst, a.seconds, 10)
			}
		case piece.Param == "starts":
			if a.refused.Starts != 0 {
				dst = time.Unix(a.refused.Starts, 0).UTC().AppendFormat(dst, time.RFC3339)
			}
		case t.isURL && strings.HasSuffix(piece.Param, "_url") && !bytes.ContainsAny(dst[start:], "?#"):
			dst = append(dst, a.placeholder(piece.Param)...)
		default:
			dst = t.escape(dst, a.placeholder(piece.Param))
		}
	}
	return dst
}

// placeholder has a case for each of config.Placeholders that is a text.
func (a *answer) placeholder(name string) string {
	switch name {
	case "reason":
		return string(a.refused.Reason)
	case "message":
		return a.words.Message(&a.refused)
	case "captcha_url":
		return a.refused.CaptchaURL
	case "room_url":
		return a.refused.RoomURL
	case "ticket_url":
		return a.refused.Location
	case "request_id":
		return unsafe.String(unsafe.SliceData(a.requestID), len(a.requestID)) //nolint:gosec // a copy would allocate, and escapers keep nothing
	}
	return ""
}

func bodyEscaper(contentType string) escaper {
	mediaType, _, _ := strings.Cut(strings.ToLower(contentType), ";")
	switch {
	case strings.Contains(mediaType, "json"), strings.Contains(mediaType, "script"):
		return appendJSONText
	case strings.Contains(mediaType, "html"), strings.Contains(mediaType, "xml"):
		return page.AppendText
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
