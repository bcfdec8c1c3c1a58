package request

import (
	"bytes"

	"github.com/stockgate/stockgate/internal/config"
)

// readings lists every value that some shop might take from an ambiguous request.
type readings struct {
	try func(value []byte)
	// unknown is set if there is also a value that could be anything.
	unknown bool
	// joined is all the values with commas between, as Spring, ASP.NET and CGI hand over a repeated key.
	joined [][]byte
}

// eachReading gives try every reading of a header, cookie or field. One of them is no value at all, which is what
// a stricter shop sees.
func (c *choice) eachReading(r *Request, try func(value []byte)) (unknown bool) {
	s := readings{try: try}
	if p := c.parameter(); p != nil {
		s.inParameter(r, p, c.From.Kind == config.FromJSON)
	} else if cookie, ok := c.origin.(*cookieOrigin); ok {
		s.inCookies(r, cookie)
	} else {
		s.inHeaders(r, c.From.Name)
	}
	try(nil)
	try(bytes.Join(s.joined, []byte(",")))
	try(bytes.Join(s.joined, []byte(", ")))
	return s.unknown
}

func (s *readings) add(value []byte) {
	s.try(value)
	s.joined = append(s.joined, value)
}

func (s *readings) addField(f field) {
	s.add(f.value)
	s.unknown = s.unknown || f.anyValue
}

func (s *readings) inHeaders(r *Request, name string) {
	for _, h := range r.headerFields() {
		if len(h.name) == len(name) && relateHeaders(h.name, name) != unrelated {
			s.add(h.value)
			s.unknown = s.unknown || h.odd // the rest of a folded header could be anything
		}
	}
}

func (s *readings) inCookies(r *Request, o *cookieOrigin) {
	for _, h := range r.headerFields() {
		if !is(h.name, "Cookie") {
			continue
		}
		s.unknown = s.unknown || h.odd
		for _, separators := range [...]string{";", ";,", ";, \t"} {
			for pair := range bytes.FieldsFuncSeq(h.value, func(c rune) bool { return bytes.ContainsRune([]byte(separators), c) }) {
				if name, text, _ := bytes.Cut(trimBlanks(pair), []byte("=")); o.resembles(r, name) {
					value, _ := r.unescape(unquote(trimBlanks(text)), '+')
					s.try(value)
				}
			}
		}
		// A parser that allows blanks round the equals sign may find the cookie inside another one.
		for pair := range bytes.SplitSeq(h.value, []byte(";")) {
			s.unknown = s.unknown || o.hidesIn(r, pair)
		}
	}
}

func (s *readings) inParameter(r *Request, p *parameter, anyJSON bool) {
	for _, part := range [...]*fields{&r.query, &r.content.form} {
		for _, f := range part.list {
			if p.goesBy(f.name) {
				s.addField(f)
			}
		}
	}
	if r.content.isJSON {
		s.inJSON(&r.content.json, 0, p.path)
	} else if r.mayHideJSON(anyJSON) {
		r.searchJSON(p, s.addField)
	}
}

// inJSON follows every key that is like the path's, and unwraps arrays as lenient shops do.
func (s *readings) inJSON(d *document, n int32, path jsonPath) {
	kind := d.kind(n)
	if len(path) == 0 {
		value, problem := d.scalar(n, nil)
		if problem != "" {
			value.value = d.text[d.nodes[n].start:d.nodes[n].end]
		}
		s.try(value.value)
	}
	for child, index := n+1, 0; child < d.nodes[n].next; child, index = d.nodes[child].next, index+1 {
		switch {
		case kind == '[' && len(path) > 0 && path[0].index == index:
			s.inJSON(d, child, path[1:])
		case kind == '[':
			s.inJSON(d, child, path)
		case len(path) > 0 && relate(d.unescape(d.text[d.nodes[child].keyStart:d.nodes[child].keyEnd]), path[0].key) != unrelated:
			s.inJSON(d, child, path[1:])
		}
	}
}
