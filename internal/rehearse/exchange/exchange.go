// Package exchange has the requests and replies that a rehearsal records, rewrites and sends.
//
// Start with Request. fields.go takes forms and JSON apart so that one value can change and all other bytes stay.
package exchange

import (
	"maps"
	"mime"
	"mime/multipart"
	"net/http"
	"strings"
)

// The content types of the formats.
const (
	FormType      = "application/x-www-form-urlencoded"
	JSONType      = "application/json"
	MultipartType = "multipart/form-data"
)

// Format is how a body is written.
type Format int

// The formats. The fields of a Multipart body are kept as those of a Form until the request is sent.
const (
	Text Format = iota
	Form
	JSON
	Multipart
)

// Request has no host, because every request goes to the gateway.
type Request struct {
	Method string
	// Target is the path and the query, as they are sent.
	Target string
	// Header has canonical names.
	Header map[string]string
	Body   string
}

// String is the request line.
func (r Request) String() string { return r.Method + " " + r.Target }

// Writes reports whether the method is one that is meant to change something.
func (r Request) Writes() bool { return r.Method != http.MethodGet && r.Method != http.MethodHead }

// With returns a copy that has the header. An empty value removes it.
func (r Request) With(name, value string) Request {
	header := map[string]string{}
	maps.Copy(header, r.Header)
	header[name] = value
	if value == "" {
		delete(header, name)
	}
	r.Header = header
	return r
}

// Format does not go by the content type alone, because many pages send JSON under another type.
func (r Request) Format() Format {
	kind, parameters, _ := mime.ParseMediaType(r.Header["Content-Type"])
	switch {
	case kind == MultipartType && parameters["boundary"] == "":
		return Multipart
	case strings.HasSuffix(kind, "json"), strings.HasPrefix(r.Body, `{"`), strings.HasPrefix(r.Body, `[{`):
		return JSON
	case kind == FormType:
		return Form
	}
	return Text
}

// Encoded is the request as it is sent.
func (r Request) Encoded() Request {
	if r.Format() != Multipart {
		return r
	}
	var body strings.Builder
	parts := multipart.NewWriter(&body)
	for _, field := range ParseForm(r.Body) {
		_ = parts.WriteField(field.Name(), field.Value()) // to memory
	}
	_ = parts.Close()
	r.Body = body.String()
	return r.With("Content-Type", parts.FormDataContentType())
}

// Reply has a body that is not compressed.
type Reply struct {
	Status int
	Header http.Header
	Body   string
}

// Redirect is where the reply sends a browser, or empty.
func (r Reply) Redirect() string {
	if r.Status/100 != 3 {
		return ""
	}
	return r.Header.Get("Location")
}
