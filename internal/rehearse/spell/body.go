package spell

import (
	"compress/gzip"
	"fmt"
	"net/http"
	"strings"

	"golang.org/x/text/encoding/unicode"

	"github.com/stockgate/stockgate/internal/rehearse/exchange"
)

func (s *speller) bodies() {
	order := s.order
	form := order.Body
	switch order.Format() {
	case exchange.Text:
		return
	case exchange.JSON:
		form = jsonAsForm(order.Body)
		s.json()
	default:
		s.add(Body, "the form as JSON", withBody(order, exchange.JSONType, formAsJSON(form)))
	}
	s.add(Body, "the body as a form", withBody(order, exchange.FormType, form))
	s.add(Body, "the body as multipart", withBody(order, exchange.MultipartType, form))
	inQuery := withQuery(withBody(order, "", ""), form)
	s.add(Body, "the body in the query", inQuery)
	inQuery.Method = http.MethodGet
	s.add(Body, "the body in the query", inQuery)
	if order.Format() == exchange.Multipart {
		return
	}
	for _, contentType := range []string{"", "text/plain", strings.ToUpper(order.Header["Content-Type"]), order.Header["Content-Type"] + ", text/plain"} {
		s.addFinished(Body, fmt.Sprintf("the content type %q", contentType), order, func(r exchange.Request) exchange.Request { return r.With("Content-Type", contentType) })
	}
	s.addFinished(Body, "a compressed body", order, func(r exchange.Request) exchange.Request {
		var packed strings.Builder
		writer := gzip.NewWriter(&packed)
		_, _ = writer.Write([]byte(r.Body)) // to memory
		_ = writer.Close()
		r.Body = packed.String()
		return r.With("Content-Encoding", "gzip")
	})
}

func (s *speller) json() {
	keys := func(name string, change func(string) string) {
		r := s.order
		r.Body = exchange.RewriteJSON(r.Body, func(leaf exchange.Leaf) string {
			if !leaf.IsKey || leaf.Value == "" || word.FindString(leaf.Value) == "" || !strings.HasPrefix(leaf.Value, word.FindString(leaf.Value)) {
				return ""
			}
			return change(leaf.Value)
		})
		s.add(Body, name, r)
	}
	keys("escapes in the JSON's keys", func(key string) string { return fmt.Sprintf(`"\u%04x%s`, key[0], exchange.Quote(key)[2:]) })
	keys("letter case in the JSON's keys", func(key string) string { return exchange.Quote(strings.ToUpper(key[:1]) + key[1:]) })
	s.addFinished(Body, "a byte order mark", s.order, func(r exchange.Request) exchange.Request {
		r.Body = "\ufeff" + r.Body
		return r
	})
	s.addFinished(Body, "JSON in UTF-16", s.order, func(r exchange.Request) exchange.Request {
		wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM).NewEncoder().String(r.Body) // it replaces what it cannot write
		return withBody(r, exchange.JSONType+"; charset=utf-16le", wide)
	})
}

// items writes the SKU as a shop may read it and a gateway may not, for an order that names its item.
func (s *speller) items() {
	for _, sku := range []string{"0" + s.SKU, s.SKU + " ", " " + s.SKU, "+" + s.SKU, s.SKU + ".0", s.SKU + "e0", strings.ToUpper(s.SKU), strings.ToLower(s.SKU)} {
		if sku == s.SKU {
			continue
		}
		s.item(fmt.Sprintf("the item as %q", sku), func(f exchange.Field) string { return string(exchange.NewField(f.Name(), sku)) },
			func(_, _ string) string { return exchange.Quote(sku) })
	}
	s.item("the item twice", func(f exchange.Field) string { return string(exchange.NewField(f.Name(), "0") + "&" + f) },
		func(key, value string) string { return `"0",` + key + ":" + value })
	s.item("the item twice", func(f exchange.Field) string { return string(f + "&" + exchange.NewField(f.Name(), "0")) },
		func(key, value string) string { return value + "," + key + `:"0"` })
}

func (s *speller) item(name string, inForm func(exchange.Field) string, inJSON func(key, value string) string) {
	rewrite := func(form string) string {
		fields := exchange.ParseForm(form)
		for i, field := range fields {
			if field.Value() == s.SKU {
				fields[i] = exchange.Field(inForm(field))
			}
		}
		return exchange.JoinForm(fields)
	}
	r := s.order
	path, query, _ := strings.Cut(r.Target, "?")
	r.Target = join(path, rewrite(query))
	switch r.Format() {
	case exchange.Form, exchange.Multipart:
		r.Body = rewrite(r.Body)
	case exchange.JSON:
		r.Body = exchange.RewriteJSON(r.Body, func(leaf exchange.Leaf) string {
			key, _ := leaf.Name()
			if leaf.IsKey || leaf.Value != s.SKU || len(leaf.Path) == 0 || leaf.Path[len(leaf.Path)-1] != key {
				return ""
			}
			return inJSON(exchange.Quote(key), s.order.Body[leaf.Start:leaf.End])
		})
	}
	s.add(Item, name, r)
}

// jsonAsForm writes nested values as PHP reads them: items[0][sku].
func jsonAsForm(text string) string {
	var fields []exchange.Field
	for _, leaf := range exchange.Leaves(text) {
		if leaf.IsKey || len(leaf.Path) == 0 {
			continue
		}
		name := leaf.Path[0]
		for _, step := range leaf.Path[1:] {
			name += "[" + step + "]"
		}
		fields = append(fields, exchange.NewField(name, leaf.Value))
	}
	return exchange.JoinForm(fields)
}

func formAsJSON(form string) string {
	var members []string
	for _, field := range exchange.ParseForm(form) {
		members = append(members, exchange.Quote(field.Name())+":"+exchange.Quote(field.Value()))
	}
	return "{" + strings.Join(members, ",") + "}"
}
