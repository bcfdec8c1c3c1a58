// Package har reads an HTTP Archive, as Chrome, Firefox and Safari save it from the network tab.
//
// Start with Read. The package evens out the differences between the browsers, and judges nothing. Its errors never
// quote the file, which has passwords and cookies.
package har

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"mime"
	"mime/multipart"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/stockgate/stockgate/internal/rehearse/exchange"
)

// Recording is a browser's requests, in the order in which they started.
type Recording struct {
	Entries []Entry
	// HidesRedirects is true of Safari, which may save only the end of a chain of redirects.
	HidesRedirects bool
}

// Entry is one request with its reply. The reply's status is 0 if none came.
type Entry struct {
	// Site is the scheme and the host, as in https://shop.example.
	Site    string
	Request exchange.Request
	Reply   exchange.Reply
	Started time.Time
	// Kind is Chrome's name for what asked, such as document, xhr or image. Other browsers give none.
	Kind string
	// MediaType is that of the reply.
	MediaType string
	// LostBody means that the reply had a body which the browser did not save. Chrome drops those of earlier pages.
	LostBody bool
}

type pair struct{ Name, Value string }

type archivedEntry struct {
	StartedDateTime string
	Kind            string `json:"_resourceType"`
	Request         struct {
		Method, URL string
		Headers     []pair
		PostData    struct {
			MimeType, Text string
			Params         []pair
		}
	}
	Response struct {
		Status      int
		Headers     []pair
		RedirectURL string
		Content     struct {
			Size                     float64
			MimeType, Text, Encoding string
		}
	}
}

// Read takes the file's text in UTF-8. It leaves out what is not an HTTP request, such as a data: URL.
func Read(text []byte) (*Recording, error) {
	var archive struct {
		Log struct {
			Creator struct{ Name string }
			Entries []archivedEntry
		}
	}
	if err := json.Unmarshal(text, &archive); err != nil {
		return nil, describe(err)
	}
	recording := &Recording{HidesRedirects: archive.Log.Creator.Name == "WebKit Web Inspector"}
	for _, archived := range archive.Log.Entries {
		if entry, ok := archived.entry(); ok {
			recording.Entries = append(recording.Entries, entry)
		}
	}
	if len(recording.Entries) == 0 {
		return nil, errors.New("it has no requests; open the network tab before you start, turn on Preserve log, and save all requests as HAR")
	}
	if recording.HidesRedirects { // the times of its redirects are not dates
		return recording, returnBodies(recording.Entries)
	}
	if !slices.ContainsFunc(recording.Entries, func(e Entry) bool { return e.Started.IsZero() }) {
		slices.SortStableFunc(recording.Entries, func(a, b Entry) int { return a.Started.Compare(b.Started) })
	}
	return recording, nil
}

// returnBodies undoes what Safari does to a form that is redirected: it saves the body with the last GET.
func returnBodies(entries []Entry) error {
	for i := range entries {
		last := &entries[i]
		if last.Request.Writes() || last.Request.Body == "" {
			continue
		}
		first := i - 1
		for first >= 0 && (entries[first].Reply.Redirect() == "" || !entries[first].Request.Writes() || entries[first].Request.Body != "") {
			first--
		}
		if first < 0 {
			return fmt.Errorf("request %d follows the redirect of a form, and Safari has not saved where that form was sent; record this checkout in Chrome or Firefox", i+1)
		}
		entries[first].Request = withBody(entries[first].Request, entries[first].Request.Header["Content-Type"], last.Request.Body, nil)
		last.Request.Body = ""
	}
	return nil
}

func describe(err error) error {
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return fmt.Errorf("it is not a HAR file, because the value at byte %d has the wrong type; save it again from the network tab", wrong.Offset)
	}
	var offset int64
	if broken, ok := errors.AsType[*json.SyntaxError](err); ok {
		offset = broken.Offset
	}
	return fmt.Errorf("its JSON is broken or cut short at byte %d; save it again from the network tab", offset)
}

func (a *archivedEntry) entry() (Entry, bool) {
	site, target, ok := SplitURL(a.Request.URL)
	if !ok || a.Request.Method == "" { // Safari has no method for what came from its memory
		return Entry{}, false
	}
	e := Entry{Site: site, Kind: strings.ToLower(a.Kind), Request: a.request(target), Reply: a.reply()}
	e.Started, _ = time.Parse(time.RFC3339, a.StartedDateTime)
	e.MediaType, _, _ = mime.ParseMediaType(cmp.Or(e.Reply.Header.Get("Content-Type"), a.Response.Content.MimeType))
	e.LostBody = e.Reply.Body == "" && e.Reply.Redirect() == "" && (a.Response.Content.Size != 0 || e.Reply.Status == http.StatusNotModified)
	return e, true
}

// SplitURL takes an http or https URL apart. The target keeps its spelling, and the site loses any password.
func SplitURL(address string) (site, target string, ok bool) {
	address, _, _ = strings.Cut(address, "#")
	scheme, rest, _ := strings.Cut(address, "://")
	end := strings.IndexAny(rest+"/", "/?")
	origin, err := url.Parse(scheme + "://" + rest[:end])
	if err != nil || origin.Hostname() == "" || origin.Scheme != "http" && origin.Scheme != "https" {
		return "", "", false
	}
	host := strings.TrimSuffix(strings.ToLower(origin.Host), map[string]string{"http": ":80", "https": ":443"}[origin.Scheme])
	return origin.Scheme + "://" + host, "/" + strings.TrimPrefix(rest[end:], "/"), true
}

// uploadHeaders matches the headers that Firefox leaves at the start of a posted form.
var uploadHeaders = regexp.MustCompile(`(?i)^Content-Type: ([^\r\n]+)\r?\n(?:Content-Length: \d+\r?\n)?\r?\n`)

func (a *archivedEntry) request(target string) exchange.Request {
	posted := a.Request.PostData
	r := exchange.Request{Method: strings.ToUpper(a.Request.Method), Target: target, Header: map[string]string{}}
	for name, values := range headerOf(a.Request.Headers) {
		r.Header[name] = strings.Join(values, ", ")
		if name == "Cookie" { // HTTP/2 sends each cookie by itself
			r.Header[name] = strings.Join(values, "; ")
		}
	}
	return withBody(r, cmp.Or(r.Header["Content-Type"], posted.MimeType), posted.Text, posted.Params)
}

// withBody takes the fields from params if the browser has saved no text.
func withBody(r exchange.Request, contentType, text string, params []pair) exchange.Request {
	r.Body = text
	if found := uploadHeaders.FindStringSubmatch(r.Body); found != nil {
		contentType, r.Body = found[1], r.Body[len(found[0]):]
	}
	kind, parameters, _ := mime.ParseMediaType(contentType)
	if kind == exchange.MultipartType {
		contentType, r.Body = kind, exchange.JoinForm(readParts(r.Body, parameters["boundary"]))
	}
	if r.Body == "" {
		var fields []exchange.Field
		for _, p := range params {
			if kind != exchange.MultipartType { // Chrome leaves them escaped, and the others do not
				p.Name, p.Value = unescapeParam(p.Name), unescapeParam(p.Value)
			}
			fields = append(fields, exchange.NewField(p.Name, p.Value))
		}
		r.Body = exchange.JoinForm(fields)
	}
	return r.With("Content-Type", contentType)
}

func unescapeParam(text string) string {
	if strings.ContainsAny(text, " @[") {
		return text
	}
	return exchange.Unescape(text)
}

// readParts leaves out files, whose content browsers do not save.
func readParts(body, boundary string) []exchange.Field {
	var fields []exchange.Field
	for parts := multipart.NewReader(strings.NewReader(body), boundary); ; {
		part, err := parts.NextPart()
		if err != nil {
			return fields
		}
		if !strings.Contains(part.Header.Get("Content-Disposition"), "filename=") {
			value, _ := io.ReadAll(part) // the next part reports a failure
			fields = append(fields, exchange.NewField(part.FormName(), string(value)))
		}
	}
}

func (a *archivedEntry) reply() exchange.Reply {
	content := a.Response.Content
	r := exchange.Reply{Status: a.Response.Status, Header: headerOf(a.Response.Headers), Body: content.Text}
	if strings.EqualFold(content.Encoding, "base64") {
		if decoded, err := base64.StdEncoding.DecodeString(content.Text); err == nil {
			r.Body = string(decoded)
		}
	}
	if r.Header.Get("Location") == "" && a.Response.RedirectURL != "" {
		r.Header.Set("Location", a.Response.RedirectURL)
	}
	return r
}

// headerOf drops the pseudo-headers of HTTP/2, and splits the repeated headers that a browser has joined into lines.
func headerOf(pairs []pair) http.Header {
	header := http.Header{}
	for _, p := range pairs {
		if p.Name == "" || p.Name[0] == ':' {
			continue
		}
		for line := range strings.Lines(p.Value) {
			header.Add(p.Name, strings.TrimSpace(line))
		}
	}
	return header
}
