package request

import (
	"bytes"

	"github.com/stockgate/stockgate/internal/refusal"
)

// cookieOrigin is the source cookie:NAME.
type cookieOrigin struct {
	label string
	name  []byte
}

// read drops a value's quotes and percent-escapes, as most shops do: otherwise one session could
// be spelled as many buyers.
func (o *cookieOrigin) read(r *Request) (reading, refusal.Refusal) {
	var value []byte
	found := false
	for _, h := range r.headerFields() {
		if !is(h.name, "Cookie") {
			continue
		}
		if h.odd {
			return reading{}, r.refuseValue(o.label, ambiguous)
		}
		quoted := false // some parsers read on to the closing quote, past semicolons
		for pair := range bytes.SplitSeq(h.value, []byte(";")) {
			name, text, _ := bytes.Cut(trimBlanks(pair), []byte("="))
			mine := bytes.Equal(name, o.name)
			if mine && (quoted || found && !bytes.Equal(value, trimBlanks(text))) || !mine && o.resembles(r, name) || o.hidesIn(r, pair) {
				return reading{}, r.refuseValue(o.label, ambiguous)
			}
			if quoted || bytes.HasPrefix(text, []byte(`"`)) {
				quoted = !bytes.HasSuffix(text, []byte(`"`)) || bytes.HasSuffix(text, []byte(`\"`)) || !quoted && len(text) == 1
			}
			if mine {
				value, found = trimBlanks(text), true
			}
		}
	}
	if found && r.hopByHop("Cookie") {
		return reading{}, r.refuseValue(o.label, ambiguous)
	}
	value, _ = r.unescape(unquote(value), '+')
	return reading{value: value}, refusal.None()
}

func (o *cookieOrigin) resembles(r *Request, name []byte) bool {
	name, _ = r.unescape(name, ' ')
	return relate(name, o.name) != unrelated || relate(trimBlanks(name), o.name) != unrelated
}

// hidesIn finds the cookie inside another, where parsers that split at commas or spaces see it.
func (o *cookieOrigin) hidesIn(r *Request, pair []byte) bool {
	pair = trimBlanks(pair)
	for {
		equals := bytes.IndexByte(pair, '=')
		if equals < 0 {
			return false
		}
		before := bytes.TrimRight(pair[:equals], " \t")
		if gap := bytes.LastIndexAny(before, ", \t"); gap >= 0 && o.resembles(r, before[gap+1:]) {
			return true
		}
		pair = pair[equals+1:]
	}
}

func unquote(text []byte) []byte {
	if len(text) >= 2 && text[0] == '"' && text[len(text)-1] == '"' {
		return text[1 : len(text)-1]
	}
	return text
}
