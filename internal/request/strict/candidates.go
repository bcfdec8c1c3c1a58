package strict

import "bytes"

// Candidates lists every value that some shop might take from an ambiguous request.
type Candidates struct {
	// Visit is called with each value.
	Visit func(value []byte)
	// Unknown is set if there is also a value that could be anything.
	Unknown bool
	// joined has the values so far. Spring, ASP.NET and CGI join the values of a repeated key with commas.
	joined [][]byte
}

// Finish visits the values that are left. One is no value at all, which is what a stricter shop sees.
func (s *Candidates) Finish() {
	s.Visit(nil)
	s.Visit(bytes.Join(s.joined, []byte(",")))
	s.Visit(bytes.Join(s.joined, []byte(", ")))
}

func (s *Candidates) add(value []byte) {
	s.Visit(value)
	s.joined = append(s.joined, value)
}

func (s *Candidates) addField(f Field) {
	s.add(f.Value)
	s.Unknown = s.Unknown || f.UnknownValue
}

// InHeaders visits the values of a header.
func (s *Candidates) InHeaders(hs *Headers, name string) {
	for _, h := range hs.lines.list {
		if len(h.Name) == len(name) && relateHeaders(h.Name, name) != unrelated {
			s.add(h.Value)
			s.Unknown = s.Unknown || h.ambiguous // the rest of a folded header could be anything
		}
	}
}

// InCookies visits the values of a cookie.
func (s *Candidates) InCookies(hs *Headers, want []byte) {
	for _, h := range hs.lines.list {
		if !EqualFold(h.Name, "Cookie") {
			continue
		}
		s.Unknown = s.Unknown || h.ambiguous
		for _, separators := range [...]string{";", ";,", ";, \t"} {
			for pair := range bytes.FieldsFuncSeq(h.Value, func(c rune) bool { return bytes.ContainsRune([]byte(separators), c) }) {
				if name, text, _ := bytes.Cut(TrimBlanks(pair), []byte("=")); hs.cookieResembles(name, want) {
					value, _ := hs.lines.decoded.unescape(unquote(TrimBlanks(text)), '+')
					s.Visit(value)
				}
			}
		}
		// A parser that allows blanks round the equals sign may find the cookie inside another one.
		for pair := range bytes.SplitSeq(h.Value, []byte(";")) {
			s.Unknown = s.Unknown || hs.cookieHidesIn(pair, want)
		}
	}
}

// InParameter visits the values of a field in the query and the body. See Body.MayHideJSON for anyType.
func (s *Candidates) InParameter(query *Fields, body *Body, p *Parameter, anyType bool) {
	for _, part := range [...]*Fields{query, &body.Form} {
		for _, f := range part.list {
			if p.Matches(f.Name) {
				s.addField(f)
			}
		}
	}
	if body.IsJSON {
		s.inJSON(&body.JSON, 0, p.Path)
	} else if body.MayHideJSON(anyType) {
		body.SearchJSON(p, s.addField)
	}
}

// inJSON follows every key that is like the path's, and unwraps arrays as lenient shops do.
func (s *Candidates) inJSON(d *JSON, n int32, path JSONPath) {
	kind := d.kind(n)
	if len(path) == 0 {
		value, problem := d.Scalar(n, nil)
		if problem != NoProblem {
			value.Text = d.Raw(n)
		}
		s.Visit(value.Text)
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
