package strict

import (
	"bytes"
	"slices"
)

// Headers are the header lines of a request, as they arrived.
type Headers struct{ lines Fields }

// Emptied returns empty headers that reuse the memory of hs.
func (hs *Headers) Emptied() Headers { return Headers{hs.lines.Emptied()} }

// Parse reads the lines that follow the request line.
func (hs *Headers) Parse(block []byte) {
	list := hs.lines.list
	for {
		end := bytes.IndexByte(block, '\n')
		if end < 0 {
			break
		}
		line := block[:end]
		block = block[end+1:]
		if len(line) > 0 && (line[0] == ' ' || line[0] == '\t') && len(list) > 0 {
			list[len(list)-1].ambiguous = true // folded over several lines
		} else if colon := bytes.IndexByte(line, ':'); colon > 0 {
			list = append(list, Field{Name: line[:colon], Value: TrimBlanks(line[colon+1:])})
		}
	}
	hs.lines.list = list
}

// Get returns a header's value, or nil. It reports false when the shop might see another.
func (hs *Headers) Get(name string) (value []byte, ok bool) {
	value, _, ok = hs.Find(name)
	return value, ok
}

// Find is like Get, and also counts the equal repeats of the header.
func (hs *Headers) Find(name string) (value []byte, repeats int, ok bool) {
	headers, found := hs.lines.list, false
	for i := range headers {
		h := &headers[i]
		if len(h.Name) != len(name) {
			continue
		}
		switch relateHeaders(h.Name, name) {
		case unrelated:
		case same:
			if h.ambiguous || found && !bytes.Equal(value, h.Value) {
				return nil, 0, false
			}
			if found {
				repeats++
			}
			value, found = h.Value, true
		case alike:
			return nil, 0, false
		}
	}
	return value, repeats, !found || !hs.hopByHop(name)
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
func (hs *Headers) hopByHop(name string) bool {
	for i := range hs.lines.list {
		h := &hs.lines.list[i]
		if !EqualFold(h.Name, "Connection") {
			continue
		}
		if h.ambiguous {
			return true
		}
		for token := range bytes.SplitSeq(h.Value, []byte(",")) {
			if EqualFold(TrimBlanks(token), name) {
				return true
			}
		}
	}
	return false
}

// items splits at commas every header that a shop might take for the named one.
func (hs *Headers) items(name string) (items [][]byte) {
	for _, h := range hs.lines.list {
		if len(h.Name) != len(name) || relateHeaders(h.Name, name) == unrelated {
			continue
		}
		for item := range bytes.SplitSeq(h.Value, []byte(",")) {
			items = append(items, TrimBlanks(item))
		}
		if h.ambiguous { // The rest of a folded header is not known, so it counts as an unknown coding or charset.
			items = append(items, []byte("charset=?"))
		}
	}
	return items
}

// Codings lists the values of Content-Encoding, without those that change nothing. Some clients put a charset there.
func (hs *Headers) Codings() [][]byte {
	return slices.DeleteFunc(hs.items("Content-Encoding"), func(coding []byte) bool {
		return len(coding) == 0 || EqualFold(coding, "identity") || EqualFold(coding, "none") || charsetName(coding) != ""
	})
}
