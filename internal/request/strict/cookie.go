package strict

import "bytes"

// Cookie returns a cookie's value, or nil. It reports false if the shop might see another value. Like most shops,
// it removes quotes and percent-escapes: otherwise one session could be spelled as many buyers.
// If want ends in *, the rest is the start of the name.
func (hs *Headers) Cookie(want []byte) (value []byte, ok bool) {
	found := false
	start, isPrefix := bytes.CutSuffix(want, []byte("*"))
	for _, h := range hs.lines.list {
		if !EqualFold(h.Name, "Cookie") {
			continue
		}
		if h.ambiguous {
			return nil, false
		}
		quoted := false // some parsers read on to the closing quote, past semicolons
		for pair := range bytes.SplitSeq(h.Value, []byte(";")) {
			name, text, _ := bytes.Cut(TrimBlanks(pair), []byte("="))
			mine := bytes.HasPrefix(name, start) && (isPrefix || len(name) == len(start))
			if mine && (quoted || found && !bytes.Equal(value, TrimBlanks(text))) || !mine && hs.cookieResembles(name, want) || hs.cookieHidesIn(pair, want) {
				return nil, false
			}
			if quoted || bytes.HasPrefix(text, []byte(`"`)) {
				quoted = !bytes.HasSuffix(text, []byte(`"`)) || bytes.HasSuffix(text, []byte(`\"`)) || !quoted && len(text) == 1
			}
			if mine {
				value, found = TrimBlanks(text), true
			}
		}
	}
	if found && hs.hopByHop("Cookie") {
		return nil, false
	}
	value, _ = hs.lines.decoded.unescape(unquote(value), '+')
	return value, true
}

func (hs *Headers) cookieResembles(name, want []byte) bool {
	name, _ = hs.lines.decoded.unescape(name, ' ')
	if start, isPrefix := bytes.CutSuffix(want, []byte("*")); isPrefix {
		name = TrimBlanks(name)
		return len(name) >= len(start) && equalFolded(name[:len(start)], start)
	}
	return relate(name, want) != unrelated || relate(TrimBlanks(name), want) != unrelated
}

// cookieHidesIn finds the cookie inside another, where parsers that split at commas or spaces see it.
func (hs *Headers) cookieHidesIn(pair, want []byte) bool {
	pair = TrimBlanks(pair)
	for {
		equals := bytes.IndexByte(pair, '=')
		if equals < 0 {
			return false
		}
		before := bytes.TrimRight(pair[:equals], " \t")
		if gap := bytes.LastIndexAny(before, ", \t"); gap >= 0 && hs.cookieResembles(before[gap+1:], want) {
			return true
		}
		pair = pair[equals+1:]
	}
}
