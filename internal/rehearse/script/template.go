package script

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/stockgate/stockgate/internal/rehearse/exchange"
)

// placeholder matches {{name}}. Each |url escapes the value once more, for a form that is itself the value of a field.
var placeholder = regexp.MustCompile(`\{\{ *([A-Za-z_]\w*)((?:\|url)*) *\}\}`)

// Placeholders lists the names that a request uses.
func Placeholders(r exchange.Request) []string {
	var names []string
	for _, text := range append([]string{r.Target, r.Body}, slices.Sorted(maps.Values(r.Header))...) {
		for _, found := range placeholder.FindAllStringSubmatch(text, -1) {
			names = append(names, strings.ToLower(found[1]))
		}
	}
	return names
}

// Fill replaces the placeholders, and escapes each value for its place. It leaves out a header whose value is not
// known yet, as a client does with a token before it has signed in.
func Fill(r exchange.Request, value func(name string) string) exchange.Request {
	fill := func(text string, escape func(string) string) string {
		return placeholder.ReplaceAllStringFunc(text, func(match string) string {
			parts := placeholder.FindStringSubmatch(match)
			filled := value(strings.ToLower(parts[1]))
			for range strings.Count(parts[2], "|") {
				filled = exchange.Escape(filled)
			}
			return escape(filled)
		})
	}
	inBody := func(text string) string { return text }
	switch r.Format() {
	case exchange.Form, exchange.Multipart:
		inBody = exchange.Escape
	case exchange.JSON:
		inBody = func(text string) string {
			quoted := exchange.Quote(text)
			return quoted[1 : len(quoted)-1]
		}
	}
	filled := exchange.Request{Method: r.Method, Target: fill(r.Target, exchange.Escape), Header: map[string]string{}, Body: fill(r.Body, inBody)}
	for name, text := range r.Header {
		isMissing := false
		text = fill(text, func(value string) string {
			isMissing = isMissing || value == ""
			return value
		})
		if !isMissing {
			filled.Header[name] = text
		}
	}
	return filled
}

// AsNumbers replaces each placeholder with a number, so that the request can be parsed and rewritten as any other.
// Restore puts the placeholders back into what was made from it.
func AsNumbers(r exchange.Request) (_ exchange.Request, restore func(exchange.Request) exchange.Request) {
	var pairs []string
	number := func(match string) string {
		pairs = append(pairs, fmt.Sprintf("90807%05d70809", len(pairs)), match)
		return pairs[len(pairs)-2]
	}
	r.Target, r.Body = placeholder.ReplaceAllStringFunc(r.Target, number), placeholder.ReplaceAllStringFunc(r.Body, number)
	back := strings.NewReplacer(pairs...)
	return r, func(r exchange.Request) exchange.Request {
		r.Target, r.Body = back.Replace(r.Target), back.Replace(r.Body)
		return r
	}
}

// EscapeAround escapes text for a form, and leaves its placeholders alone.
func EscapeAround(text string) string {
	var out strings.Builder
	done := 0
	for _, at := range placeholder.FindAllStringIndex(text, -1) {
		out.WriteString(exchange.Escape(text[done:at[0]]) + text[at[0]:at[1]])
		done = at[1]
	}
	return out.String() + exchange.Escape(text[done:])
}

// Nest marks the placeholders of a form that is the value of a field.
func Nest(form string) string { return placeholder.ReplaceAllString(form, "{{$1$2|url}}") }

// Name turns the name of a field or a column into that of a placeholder: "E-Mail" gives e_mail.
func Name(text string) string {
	name := strings.Join(Words(text), "_")
	if name == "" || name[0] <= '9' {
		return "value" + name
	}
	return name
}

var word = regexp.MustCompile(`[A-Z]?[a-z][a-z0-9]*|[A-Z0-9]+`)

// Words splits a name at punctuation and at capital letters, and gives it in lower case.
func Words(name string) []string {
	words := word.FindAllString(name, -1)
	for i := range words {
		words[i] = strings.ToLower(words[i])
	}
	return words
}

// Fold makes the spellings of one name equal, such as X-CSRF-Token, csrf_token and csrfToken.
func Fold(name string) string {
	words := Words(name)
	if len(words) > 1 && words[0] == "x" {
		words = words[1:]
	}
	return strings.Join(words, "")
}
