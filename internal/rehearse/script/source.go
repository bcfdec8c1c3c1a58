package script

import (
	"errors"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync"

	"golang.org/x/net/html"

	"github.com/stockgate/stockgate/internal/rehearse/exchange"
)

// Source says where a value comes from, as KIND:NAME or as one of the two words below.
type Source string

const (
	// Random is a new UUID for each checkout.
	Random Source = "random"
	// Secret is a recorded value that is never printed or saved.
	Secret Source = "secret"
)

// The kinds of the sources that read a reply.
const (
	// InJSON takes a dotted path.
	InJSON = "json"
	// InHTML takes the name of an input, a select or a meta element.
	InHTML   = "html"
	InHeader = "header"
	InCookie = "cookie"
	// ByPattern takes a regular expression with one group, and searches the redirect and the body.
	ByPattern = "pattern"
	// ByName takes a name, and looks for it in all of these places.
	ByName = "named"
)

// NewSource joins a kind and its argument.
func NewSource(kind, argument string) Source { return Source(kind + ":" + argument) }

func parseSource(text string) (Source, error) {
	kind, argument, _ := strings.Cut(text, ":")
	switch kind = strings.ToLower(strings.TrimSpace(kind)); {
	case argument == "" && (Source(kind) == Random || Source(kind) == Secret):
		return Source(kind), nil
	case kind == ByPattern:
		if pattern, err := regexp.Compile(argument); err != nil || pattern.NumSubexp() != 1 {
			return "", errors.New(`a pattern is a regular expression with one group, as in pattern:nonce=(\w+)`)
		}
		return NewSource(kind, argument), nil
	case strings.TrimSpace(argument) != "" && slices.Contains([]string{InJSON, InHTML, InHeader, InCookie, ByName}, kind):
		return NewSource(kind, strings.TrimSpace(argument)), nil
	}
	return "", errors.New("this is not a source; write json:PATH, html:NAME, header:NAME, cookie:NAME, pattern:REGEX, named:NAME, random or secret")
}

// Document is a reply in which values are looked for. Each way of reading it is done once, when it is first needed.
type Document struct {
	exchange.Reply
	// Cookies are those that the visitor has after this reply.
	Cookies map[string]string
	// Leaves are the values of a JSON body, and Fields are the named elements of an HTML body.
	Leaves func() []exchange.Leaf
	Fields func() map[string]string
	// Text is the redirect and the body, without the escapes that JSON and HTML give to tokens.
	Text func() string
}

// NewDocument reads nothing yet.
func NewDocument(reply exchange.Reply, cookies map[string]string) *Document {
	return &Document{
		Reply: reply, Cookies: cookies,
		Leaves: sync.OnceValue(func() []exchange.Leaf {
			return slices.DeleteFunc(exchange.Leaves(reply.Body), func(l exchange.Leaf) bool { return l.IsKey })
		}),
		Fields: sync.OnceValue(func() map[string]string { return fieldsOf(reply.Body) }),
		Text: sync.OnceValue(func() string {
			plain := strings.NewReplacer(`\/`, "/", `\u002F`, "/", `\u002B`, "+", `\u003D`, "=", `\u003d`, "=", `\u0026`, "&")
			return html.UnescapeString(plain.Replace(reply.Header.Get("Location") + "\n" + reply.Body))
		}),
	}
}

// Find returns the source's value in this reply, or empty.
func (d *Document) Find(source Source) string {
	switch kind, argument, _ := strings.Cut(string(source), ":"); kind {
	case InJSON:
		return d.leaf(func(l exchange.Leaf) bool { return strings.Join(l.Path, ".") == argument })
	case InHTML:
		return d.Fields()[argument]
	case InHeader:
		return d.Header.Get(argument)
	case InCookie:
		return d.Cookies[argument]
	case ByPattern:
		return d.search(argument)
	case ByName:
		return d.named(argument)
	}
	return ""
}

func (d *Document) leaf(matches func(exchange.Leaf) bool) string {
	if i := slices.IndexFunc(d.Leaves(), matches); i >= 0 {
		return d.Leaves()[i].Value
	}
	return ""
}

func (d *Document) search(expression string) string {
	pattern, err := regexp.Compile(expression)
	if err != nil {
		return ""
	}
	if found := pattern.FindStringSubmatch(d.Text()); len(found) > 1 {
		return found[1]
	}
	return ""
}

// named serves a value whose reply the recording has lost, so that only its name is known.
func (d *Document) named(name string) string {
	folded := Fold(name)
	headers := map[string]string{}
	for header := range d.Header {
		headers[header] = d.Header.Get(header)
	}
	for _, values := range []map[string]string{d.Fields(), headers, d.Cookies} {
		for _, key := range slices.Sorted(maps.Keys(values)) {
			if Fold(key) == folded && values[key] != "" {
				return values[key]
			}
		}
	}
	inJSON := d.leaf(func(l exchange.Leaf) bool {
		key, parent := l.Name()
		return Fold(key) == folded || Fold(parent+"_"+key) == folded
	})
	if inJSON != "" {
		return inJSON
	}
	quoted := regexp.QuoteMeta(name)
	if inScript := d.search(`\b` + quoted + `["']?\s*[:=]\s*["']([\w+/=.:-]{8,})["']`); inScript != "" {
		return inScript
	}
	return d.search(`[?&]` + quoted + `=([\w-]{8,})`)
}

// fieldsOf gives the first value of each name, or the one that is chosen.
func fieldsOf(page string) map[string]string {
	fields, list := map[string]string{}, ""
	for tokens := html.NewTokenizer(strings.NewReader(page)); ; {
		switch tokens.Next() {
		case html.ErrorToken:
			return fields
		case html.StartTagToken, html.SelfClosingTagToken:
		default:
			continue
		}
		tag, attributes := tokens.Token(), map[string]string{}
		for _, a := range tag.Attr {
			attributes[a.Key] = a.Val
		}
		name, value := attributes["name"], attributes["value"]
		switch tag.Data {
		case "input", "button":
		case "meta":
			value = attributes["content"]
		case "select":
			list = name
		case "option":
			name = list
		default:
			continue
		}
		_, checked := attributes["checked"]
		_, selected := attributes["selected"]
		if name != "" && value != "" && (fields[name] == "" || checked || selected) {
			fields[name] = value
		}
	}
}

// CookieValue is a cookie's value as a page's script reads it.
func CookieValue(cookie *http.Cookie) string {
	return exchange.Unescape(strings.ReplaceAll(cookie.Value, "+", "%2B"))
}
