package router

import (
	"bytes"
	"slices"
)

// target is what a request asks for, in its own bytes. fasthttp's parsed URI is no use here:
// it has already settled on one reading.
type target struct {
	path, query []byte
	// hosts are in lower case and have no port. The first is the one that HTTP says counts.
	hosts    [][]byte
	hostText []byte
}

func (t *target) parse(host, written []byte) {
	t.hosts, t.hostText = t.hosts[:0], t.hostText[:0]
	t.path, t.query, _ = bytes.Cut(written, []byte("?"))
	if colon := bytes.IndexByte(t.path, ':'); colon > 0 && bytes.IndexByte(t.path[:colon], '/') < 0 {
		t.path = t.path[colon+1:] // the absolute form: scheme://authority/path
		if authority, path, ok := cutAuthority(t.path); ok {
			t.addHost(authority[bytes.LastIndexByte(authority, '@')+1:])
			t.path = path
		}
	}
	t.addHost(host)
}

// cutAuthority splits //authority/path.
func cutAuthority(text []byte) (authority, path []byte, ok bool) {
	rest, ok := bytes.CutPrefix(text, []byte("//"))
	if !ok {
		return nil, text, false
	}
	if end := bytes.IndexAny(rest, `/\`); end >= 0 {
		return rest[:end], rest[end:], true
	}
	return rest, text[:1], true
}

func (t *target) addHost(host []byte) {
	afterIPv6 := bytes.IndexByte(host, ']') + 1
	if colon := bytes.IndexByte(host[afterIPv6:], ':'); colon >= 0 {
		host = host[:afterIPv6+colon]
	}
	start := len(t.hostText)
	t.hostText = appendFolded(t.hostText, bytes.Trim(host, "[]"))
	host = t.hostText[start:]
	for _, reading := range [...][]byte{host, bytes.TrimRight(host, ".")} {
		if !slices.ContainsFunc(t.hosts, func(known []byte) bool { return bytes.Equal(known, reading) }) {
			t.hosts = append(t.hosts, reading)
		}
	}
}
