package spell

import (
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/stockgate/stockgate/internal/rehearse/exchange"
)

var (
	// word matches the words of a name, and its escapes so that they are not taken for words.
	word    = regexp.MustCompile(`%[0-9A-Fa-f]{2}|[A-Za-z]{2,}`)
	version = regexp.MustCompile(`/v\d+/`)
	// frontController matches a path that ends with the name of a script.
	frontController = regexp.MustCompile(`[^/]+\.(?:php|aspx?|jsp|do)$`)
)

type variant struct{ name, text string }

// variants respells the name of an action, which is a path or the value of a field, as it is sent.
func variants(text string) []variant {
	words := slices.DeleteFunc(word.FindAllStringIndex(text, -1), func(at []int) bool { return text[at[0]] == '%' })
	if len(words) == 0 {
		return nil
	}
	start, end := words[len(words)-1][0], words[len(words)-1][1]
	last := func(with string) string { return text[:start] + with + text[end:] }
	list := []variant{
		{"letter case", strings.ToUpper(text)},
		{"letter case", last(strings.ToUpper(text[start:end]))},
		{"letter case", last(strings.ToUpper(text[start:start+1]) + text[start+1:end])},
		{"letter case", strings.ToLower(text)},
		{"an escape", last(fmt.Sprintf("%%%02X", text[start]) + text[start+1:end])},
		{"a double escape", last(fmt.Sprintf("%%25%02X", text[start]) + text[start+1:end])},
		{"a stray separator", "/" + text},
	}
	bare := strings.TrimSuffix(text, "/")
	for _, suffix := range []string{"", "/", "//", ".", "%20", "%00", ";x"} {
		list = append(list, variant{"a stray ending", bare + suffix})
	}
	for _, suffix := range []string{"/Pay", "/x/y", "/index", ".json", ".html"} {
		list = append(list, variant{"a sub-path or an extension", bare + suffix})
	}
	for _, at := range words[max(0, len(words)-2):] {
		for _, stray := range []string{".", "|", "_", "-", "%20"} {
			list = append(list, variant{"a stray separator", text[:at[0]+1] + stray + text[at[0]+1:]})
		}
	}
	if before := strings.TrimRight(strings.TrimSuffix(text[:start], "%2F"), "/.|_-"); before != "" && len(before) < start {
		was := text[len(before):start]
		for _, separator := range []string{was + was, "/", ".", "|", "_", "%2F", "%5C", "/./", "/x/../", ";x/"} {
			list = append(list, variant{"another separator", before + separator + text[start:]})
		}
	}
	return list
}

func (s *speller) path() {
	path, query, _ := strings.Cut(s.order.Target, "?")
	to := func(name, path, fields string) {
		r := s.order
		r.Target = join(path, strings.Trim(fields+"&"+query, "&"))
		s.add(Address, name, r)
	}
	const name = "a front controller"
	if file := frontController.FindString(path); file != "" || path == "/" {
		folder := strings.TrimSuffix(path, file)
		for _, other := range []string{"", "/", "index.php", "/index.php", "./index.php", "index.php/", "index.php/x", "INDEX.PHP", "x", "x/../index.php"} {
			to(name, folder+other, "")
		}
		if file == "" || file == "index.php" {
			return
		}
	}
	for _, v := range variants(path) {
		to(v.name, v.text, "")
	}
	to("no version", version.ReplaceAllString(path, "/"), "")
	to(name, "/index.php"+path, "")
	for _, field := range []string{"s=" + path, "r=" + path[1:], "route=" + path[1:], "q=" + path[1:], "rest_route=" + strings.TrimPrefix(path, "/wp-json")} {
		to(name, "/index.php", field)
		to(name, "/", field)
	}
}

// actions respells the fields that choose the action, in the query and in a form.
func (s *speller) actions() {
	path, query, _ := strings.Cut(s.order.Target, "?")
	isForm := s.order.Format() == exchange.Form || s.order.Format() == exchange.Multipart
	s.respell(query, func(fields, moved string) exchange.Request {
		r := s.order
		r.Target = join(path, fields)
		if moved != "" && isForm {
			r.Body = moved + "&" + r.Body
		} else if moved != "" && r.Body == "" {
			r = withBody(r, exchange.FormType, moved)
			r.Method = http.MethodPost
		}
		return r
	})
	if isForm {
		s.respell(s.order.Body, func(fields, moved string) exchange.Request {
			r := s.order
			r.Body = fields
			return withQuery(r, moved)
		})
	}
}

// respell changes each such field of a form. build makes the request, with one field moved to the form's other place.
func (s *speller) respell(form string, build func(fields, moved string) exchange.Request) {
	fields := exchange.ParseForm(form)
	for i, field := range fields {
		name, value, _ := strings.Cut(string(field), "=")
		if name == "" || name == "query" || !exchange.IsRouting(field.Name()) && !slices.Contains(s.Fields, field.Name()) {
			continue
		}
		as := func(title, written string) {
			others := slices.Clone(fields)
			others[i] = exchange.Field(written)
			s.add(Address, title, build(exchange.JoinForm(others), ""))
		}
		for _, v := range variants(value) {
			as(v.name+" in "+name, name+"="+v.text)
		}
		for _, other := range []string{fmt.Sprintf("%%%02X", name[0]) + name[1:], "+" + name, name + "%00", strings.ToUpper(name), strings.ReplaceAll(name, "_", ".")} {
			as("another name for "+name, other+"="+value)
		}
		as(name+" twice", name+"=x&"+string(field))
		as(name+" twice", string(field)+"&"+name+"=x")
		s.add(Address, name+" moved between the query and the body", build(exchange.JoinForm(slices.Delete(slices.Clone(fields), i, i+1)), string(field)))
	}
}
