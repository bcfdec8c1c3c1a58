package router

import (
	"bytes"
	"slices"
)

// A path with more readings than this, or longer ones in all, is refused, since no honest client sends one.
const (
	maxReadings     = 256
	maxReadingBytes = 128 << 10
)

// pathReadings lists what a path may have become by the time the shop routes it. Balancer, web
// server and framework each rewrite it a little, in no fixed order, so every rewrite is tried
// on the result of every other. Letter case and empty segments are left to the rules.
type pathReadings struct {
	paths [][]byte // the first is the path as written
	// Those from firstPHP on are PHP's own (php.go), and those from firstInQuery on are the values of fields.
	firstPHP, firstInQuery int
	text, decoded          []byte
}

// read reports whether the readings stayed within their bounds.
func (p *pathReadings) read(path, query []byte) bool {
	p.paths, p.text = append(p.paths[:0], path), p.text[:0]
	isPlain := isPlainPath(path)
	if !isPlain && !p.rewrite() {
		return false
	}
	p.firstPHP, p.firstInQuery = len(p.paths), len(p.paths)
	return isPlain && len(query) == 0 || p.readPHP(query, isPlain)
}

func (p *pathReadings) rewrite() bool {
	rewrites := [...]func(dst, path []byte) []byte{
		appendDecoded, decodeWithinSegments, turnBackslashes, dropParameters, dropFromSemicolon,
		dropFragment, dropFromNUL, dropAuthority, mergeSlashes, resolveDots, trimSegments,
	}
	for i := 0; i < len(p.paths); i++ {
		for _, rewrite := range rewrites {
			if !p.add(rewrite(p.text, p.paths[i])) {
				return false
			}
		}
	}
	return true
}

// add takes p.text with one more reading appended. It reports false if that is new and exceeds the bounds.
func (p *pathReadings) add(text []byte) bool {
	reading := text[len(p.text):]
	if slices.ContainsFunc(p.paths, func(known []byte) bool { return bytes.Equal(known, reading) }) {
		p.text = text[:len(p.text)]
		return true
	}
	p.paths, p.text = append(p.paths, reading), text
	return len(p.paths) <= maxReadings && len(p.text) <= maxReadingBytes
}

// isPlainPath is true only of paths that no rewrite changes.
func isPlainPath(path []byte) bool {
	if first, rest, _ := bytes.Cut(bytes.TrimPrefix(path, []byte("/")), []byte("/")); len(rest) > 0 && bytes.IndexByte(first, '.') > 0 {
		return false
	}
	var last byte
	for i, c := range path {
		switch {
		case 'a' <= c && c <= 'z':
		case c == '/':
			if last == '/' || last == '.' || last|0x20 == 'p' && endsInFrontController(path[:i]) {
				return false
			}
		case c <= ' ' || c == '%' || c == '\\' || c == ';' || c == '#' || c == '?' || c == '|' || c == '&':
			return false
		}
		last = c
	}
	return last != '.'
}

func decodeWithinSegments(dst, path []byte) []byte { return appendUnescaped(dst, path, true) }

func turnBackslashes(dst, path []byte) []byte {
	for _, c := range path {
		if c == '\\' {
			c = '/'
		}
		dst = append(dst, c)
	}
	return dst
}

// dropParameters does as servlet containers do, to which /a;x/..;y/b is /a/../b.
func dropParameters(dst, path []byte) []byte {
	inParameter := false
	for _, c := range path {
		inParameter = c == ';' || inParameter && c != '/'
		if !inParameter {
			dst = append(dst, c)
		}
	}
	return dst
}

func dropFromSemicolon(dst, path []byte) []byte { return appendBefore(dst, path, ";") }
func dropFragment(dst, path []byte) []byte      { return appendBefore(dst, path, "#?") }
func dropFromNUL(dst, path []byte) []byte       { return appendBefore(dst, path, "\x00") }

func appendBefore(dst, path []byte, stops string) []byte {
	if end := bytes.IndexAny(path, stops); end >= 0 {
		path = path[:end]
	}
	return append(dst, path...)
}

// dropAuthority does as a URL parser does, to which //x/buy is /buy on the host x.
func dropAuthority(dst, path []byte) []byte {
	_, path, _ = cutAuthority(path)
	return append(dst, path...)
}

func mergeSlashes(dst, path []byte) []byte {
	for i, c := range path {
		if c != '/' || i == 0 || path[i-1] != '/' {
			dst = append(dst, c)
		}
	}
	return dst
}

// resolveDots follows RFC 3986, section 5.2.4, in which .. removes an empty segment too.
func resolveDots(dst, path []byte) []byte {
	root := len(dst)
	rest, more := bytes.TrimPrefix(path, []byte("/")), true
	for more {
		var segment []byte
		segment, rest, more = bytes.Cut(rest, []byte("/"))
		switch string(segment) {
		case "..":
			dst = dst[:root+max(bytes.LastIndexByte(dst[root:], '/'), 0)]
		case ".":
		default:
			dst = append(append(dst, '/'), segment...)
			continue
		}
		if !more {
			dst = append(dst, '/')
		}
	}
	return dst
}

// trimSegments drops the blanks round each segment, and the final dots that Windows ignores.
func trimSegments(dst, path []byte) []byte {
	for more := true; more; {
		var segment []byte
		segment, path, more = bytes.Cut(path, []byte("/"))
		segment = bytes.TrimFunc(segment, isBlank)
		if string(segment) != ".." {
			segment = bytes.TrimRightFunc(segment, func(r rune) bool { return r == '.' || isBlank(r) })
		}
		dst = append(dst, segment...)
		if more {
			dst = append(dst, '/')
		}
	}
	return dst
}

func isBlank(r rune) bool { return r <= ' ' }
