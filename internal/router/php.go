package router

import (
	"bytes"
	"slices"
	"strings"

	"github.com/stockgate/stockgate/internal/config"
)

// frontController is the script that a PHP framework runs for every path. A client may name it, or leave it out.
const frontController = "index.php"

// readPHP adds what PHP frameworks make of the readings so far, and of the query. It reports whether the readings
// stayed within their bounds.
func (p *pathReadings) readPHP(query []byte, isPlain bool) bool {
	written := p.paths[:p.firstPHP]
	if isPlain {
		written = nil
	}
	// The usual nginx rule, rewrite ^(.*)$ /index.php?s=$1, lets an ampersand end the path and start another field.
	for _, path := range written {
		first, _, _ := bytes.Cut(path, []byte("&"))
		if !p.addPHPPath(path) || !p.addPHPPath(first) {
			return false
		}
	}
	p.firstInQuery = len(p.paths)
	for _, path := range written {
		if _, fields, _ := bytes.Cut(path, []byte("&")); !p.readFields(fields) {
			return false
		}
	}
	return p.readFields(query)
}

// readFields adds the value of each field s. ThinkPHP routes by it, whatever the request's own path is.
func (p *pathReadings) readFields(query []byte) bool {
	for len(query) > 0 {
		var field []byte
		field, query, _ = bytes.Cut(query, []byte("&"))
		if len(field) == 0 || field[0] != 's' && field[0] != '%' && field[0] != '+' {
			continue
		}
		name, value, _ := bytes.Cut(field, []byte("="))
		p.decoded = appendDecoded(p.decoded[:0], name)
		name, _, _ = bytes.Cut(bytes.TrimLeft(p.decoded, "+ "), []byte{0})
		if string(name) == "s" && len(value) > 0 && !p.addNamedPath(value) {
			return false
		}
	}
	return true
}

// addNamedPath adds a path that is a field's value. No web server rewrites that, so even a long search has two readings
// at most: the whole, and the part before a character at which some versions stop.
func (p *pathReadings) addNamedPath(value []byte) bool {
	p.decoded = p.decoded[:0]
	for part := range bytes.SplitSeq(value, []byte("+")) {
		p.decoded = append(appendDecoded(p.decoded, part), ' ')
	}
	whole := bytes.TrimFunc(p.decoded, isBlank)
	start := whole
	if end := bytes.IndexAny(whole, "?#;\x00"); end >= 0 {
		start = whole[:end]
	}
	for _, path := range [...][]byte{whole, start} {
		if bytes.IndexByte(path, '%') >= 0 { // rules decode a reading, and this one is decoded already
			path = bytes.ReplaceAll(path, []byte("%"), []byte("%25"))
		}
		if len(path) > 0 && !p.addPHPPath(path) {
			return false
		}
	}
	return true
}

// addPHPPath also adds the path without any suffix on its first segment. ThinkPHP takes that segment for the name of an
// application, and ignores a dot and all that follows it.
func (p *pathReadings) addPHPPath(path []byte) bool {
	if !p.add(appendPHPPath(p.text, path)) {
		return false
	}
	first, rest, _ := bytes.Cut(bytes.TrimLeft(path, "/"), []byte("/"))
	if bytes.EqualFold(first, []byte(frontController)) {
		first, rest, _ = bytes.Cut(bytes.TrimLeft(rest, "/"), []byte("/"))
	}
	name, _, hasDot := bytes.Cut(first, []byte("."))
	if !hasDot || len(name) == 0 || len(rest) == 0 {
		return true
	}
	return p.add(appendPHPPath(append(append(p.text, '/'), name...), rest))
}

// appendPHPPath drops the front controller if a path follows it, and reads a bar as a slash, as ThinkPHP does.
func appendPHPPath(dst, path []byte) []byte {
	path = bytes.TrimPrefix(path, []byte("/"))
	for {
		end := bytes.IndexAny(path, `/|\`)
		if end < 0 {
			return append(append(dst, '/'), path...)
		}
		if end == len(path)-1 || !bytes.EqualFold(path[:end], []byte(frontController)) {
			dst = append(append(dst, '/'), path[:end]...)
		}
		path = path[end+1:]
	}
}

func endsInFrontController(path []byte) bool {
	return len(path) >= len(frontController) && bytes.EqualFold(path[len(path)-len(frontController):], []byte(frontController))
}

// takesPHPReading reports whether one of PHP's readings may bring a guard in.
func (s *search) takesPHPReading(u *rule, pathAt int) bool {
	if s.isSpelledOut(pathAt) && s.exact.keepsFrom(u) {
		return false
	}
	if pathAt < s.readings.firstInQuery {
		// A guard that matches the path as it is has been judged there, with the exceptions that the file makes to it.
		return !slices.ContainsFunc(s.hits, func(hit guardHit) bool { return hit.rule == u && hit.pathAt < s.readings.firstPHP })
	}
	if len(u.stem) == 0 && u.regex == nil {
		return false // it is not a guard on a path
	}
	// WordPress searches with the same field. A search for "sale" is no visit to /sale, unless that could be an order.
	isSearch := string(s.written) == "GET" && bytes.Count(s.readings.paths[pathAt], []byte("/")) == 1
	return !isSearch || u.sells
}

// isSpelledOut reports whether the route that the request matches as written names the very spelling that one of PHP's
// readings comes from, as /index.php/orders does. The file then says itself what to do with that spelling.
func (s *search) isSpelledOut(pathAt int) bool {
	switch {
	case s.exact == nil || s.readings.firstPHP > 1 || bytes.ContainsAny(s.path, "|&"):
		return false
	case pathAt < s.readings.firstInQuery:
		return slices.ContainsFunc(s.exact.stem, func(segment patternSegment) bool { return strings.Contains(segment.key, ".") })
	}
	return s.exact.routesByField
}

// routesByField reports whether a match asks for certain values of the field s.
func routesByField(m config.Match) bool {
	return slices.ContainsFunc(m.Has, func(s config.Source) bool {
		return s.From == config.Origin{Kind: config.FromQuery, Name: "s"} && s.Pattern != nil
	})
}

// keepsFrom reports whether u, which spells a request out, keeps it from a guard on the plain path. No order loses its
// hold that way, and a guard must have each kind of filter that the other has, except for limits.
func (u *rule) keepsFrom(guard *rule) bool {
	switch {
	case u.sells || guard.sells:
		return u.sells
	case !u.guard:
		return u.route < guard.route
	}
	return !slices.ContainsFunc(guard.filters, func(f config.Filter) bool {
		return f.Kind != config.LimitFilter && !slices.ContainsFunc(u.filters, func(own config.Filter) bool { return own.Kind == f.Kind })
	})
}
