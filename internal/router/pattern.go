package router

import (
	"bytes"
	"net/url"
	"regexp"
	"regexp/syntax"
	"strings"
)

// pathPattern is a path or a path_prefix.
type pathPattern struct {
	exact     []patternSegment // as written, after the first slash
	loose     []patternSegment // without the empty ones
	isPrefix  bool
	hasValues bool
}

type patternSegment struct {
	name    string // of a {NAME}, which has none of the other fields
	text    string // decoded
	key     string
	escaped bool // clients may have to escape it
}

func newPathPattern(path string, isPrefix bool) *pathPattern {
	p := &pathPattern{isPrefix: isPrefix}
	for text := range strings.SplitSeq(strings.TrimPrefix(path, "/"), "/") {
		segment := patternSegment{
			text:    string(appendDecoded(nil, []byte(text))),
			key:     string(segmentKey(nil, []byte(text))),
			escaped: url.PathEscape(text) != text,
		}
		if !isPrefix && strings.HasPrefix(text, "{") && strings.HasSuffix(text, "}") {
			segment, p.hasValues = patternSegment{name: text[1 : len(text)-1]}, true
		}
		p.exact = append(p.exact, segment)
		if text != "" {
			p.loose = append(p.loose, segment)
		}
	}
	return p
}

func (p *pathPattern) matchesExactly(path []byte) bool {
	if p.isPrefix && len(p.loose) == 0 {
		return true // even the * of OPTIONS
	}
	rest, more := bytes.CutPrefix(path, []byte("/"))
	for i, want := range p.exact {
		if !more {
			return false
		}
		if p.isPrefix && i == len(p.exact)-1 && want.text == "" {
			return true // a prefix that ends in a slash: whatever is below it
		}
		var segment []byte
		segment, rest, more = bytes.Cut(rest, []byte("/"))
		if !want.is(segment) {
			return false
		}
	}
	return p.isPrefix || !more
}

func (s patternSegment) is(segment []byte) bool {
	switch {
	case s.name != "":
		return len(segment) > 0
	case s.escaped:
		var room [segmentRoom]byte
		return string(appendDecoded(room[:0], segment)) == s.text
	}
	return string(segment) == s.text
}

func (p *pathPattern) matchesLoosely(path []byte) bool {
	var room [segmentRoom]byte
	var segment []byte
	for _, want := range p.loose {
		segment, path = nextSegment(path)
		if len(segment) == 0 || want.name == "" && string(segmentKey(room[:0], segment)) != want.key {
			return false
		}
	}
	segment, _ = nextSegment(path)
	return p.isPrefix || len(segment) == 0
}

// regexStem returns the whole segments that every match of an anchored regex starts with.
func regexStem(re *regexp.Regexp) string {
	tree, err := syntax.Parse(re.String(), syntax.Perl)
	if err != nil || tree.Op != syntax.OpConcat || len(tree.Sub) < 2 ||
		tree.Sub[0].Op != syntax.OpBeginText || tree.Sub[1].Op != syntax.OpLiteral {
		return ""
	}
	literal := string(tree.Sub[1].Rune)
	return literal[:strings.LastIndexByte(literal, '/')+1]
}
