package request

import (
	"bytes"

	"github.com/stockgate/stockgate/internal/refusal"
)

// headerOrigin is the source header:NAME.
type headerOrigin struct{ label, name string }

func (o *headerOrigin) read(r *Request) (reading, refusal.Refusal) {
	value, repeats, ok := r.findHeader(o.name)
	r.repeats += repeats
	if !ok {
		return reading{}, r.refuseValue(o.label, ambiguous)
	}
	return reading{value: value}, refusal.None()
}

// header returns a header's value, or nil. It reports false when the shop might see another.
func (r *Request) header(name string) (value []byte, ok bool) {
	value, _, ok = r.findHeader(name)
	return value, ok
}

func (r *Request) findHeader(name string) (value []byte, repeats int, ok bool) {
	headers, found := r.headerFields(), false
	for i := range headers {
		h := &headers[i]
		if len(h.name) != len(name) {
			continue
		}
		switch relateHeaders(h.name, name) {
		case unrelated:
		case same:
			if h.odd || found && !bytes.Equal(value, h.value) {
				return nil, 0, false
			}
			if found {
				repeats++
			}
			value, found = h.value, true
		case alike:
			return nil, 0, false
		}
	}
	return value, repeats, !found || !r.hopByHop(name)
}

// relateHeaders compares names of one length. CGI gives X_User_Id and X-User-Id the same variable.
func relateHeaders(got []byte, want string) relation {
	result := same
	for i, c := range got {
		switch w := want[i]; {
		case c == w || lowerASCII(c) == lowerASCII(w):
		case isAlphanumeric(c) || isAlphanumeric(w):
			return unrelated
		default:
			result = alike
		}
	}
	return result
}

// hopByHop reports whether Connection names the header, which then never reaches the shop.
func (r *Request) hopByHop(name string) bool {
	for i := range r.headers.list {
		h := &r.headers.list[i]
		if !is(h.name, "Connection") {
			continue
		}
		if h.odd {
			return true
		}
		for token := range bytes.SplitSeq(h.value, []byte(",")) {
			if is(trimBlanks(token), name) {
				return true
			}
		}
	}
	return false
}

// headerFields lists the headers as they arrived. fasthttp's own accessors would mix in trailers,
// rewrite cookies, and show what forwarding has changed since.
func (r *Request) headerFields() []field {
	if r.headers.parsed {
		return r.headers.list
	}
	block := r.HTTP.Request.Header.RawHeaders()
	if len(block) == 0 { // the request was built in memory
		_, block, _ = bytes.Cut(r.keep(r.HTTP.Request.Header.AppendBytes(r.scratch)), []byte("\n"))
	}
	list := r.headers.list
	for {
		end := bytes.IndexByte(block, '\n')
		if end < 0 {
			break
		}
		line := block[:end]
		block = block[end+1:]
		if len(line) > 0 && (line[0] == ' ' || line[0] == '\t') && len(list) > 0 {
			list[len(list)-1].odd = true // folded over several lines
		} else if colon := bytes.IndexByte(line, ':'); colon > 0 {
			list = append(list, field{name: line[:colon], value: trimBlanks(line[colon+1:])})
		}
	}
	r.headers = fields{list: list, parsed: true}
	return list
}

func isBlank(c byte) bool { return c == ' ' || c == '\t' || c == '\r' || c == '\n' }

func trimBlanks(text []byte) []byte {
	for len(text) > 0 && isBlank(text[0]) {
		text = text[1:]
	}
	for len(text) > 0 && isBlank(text[len(text)-1]) {
		text = text[:len(text)-1]
	}
	return text
}
