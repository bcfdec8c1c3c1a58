package router

import (
	"bytes"
	"regexp"
	"slices"
	"strings"

	"github.com/stockgate/stockgate/internal/config"
	"github.com/stockgate/stockgate/internal/request"
)

// rule is one alternative of a route's match.
type rule struct {
	route, order int // its route's index, and its place among all rules
	filters      []config.Filter
	guard        bool
	onlyLimits   bool
	sells        bool
	calls        *callLimit

	host          string
	methods       []string
	has           *request.Has
	path, prefix  *pathPattern
	regex         *regexp.Regexp
	anyCaseRegex  *regexp.Regexp
	routesByField bool // it is PHP's ?s=PATH, spelled out
	regexEscaped  bool // the regex names characters that clients must escape
	endsInLiteral bool // the last segment is spelt out, so a suffix on it is no part of a value
	// stem is how every path that matches begins; the rule is indexed under it.
	stem []patternSegment
}

func newRule(route *config.Route, m config.Match) *rule {
	u := &rule{
		filters:    route.Filters,
		guard:      len(route.Filters) > 0,
		onlyLimits: !slices.ContainsFunc(route.Filters, func(f config.Filter) bool { return f.Kind != config.LimitFilter }),
		sells:      route.TakesHolds(),
		calls:      newCallLimit(route),
		host:       strings.Trim(m.Host, "[]"),
		methods:    m.Method,
		regex:      m.PathRegex,
		has:        request.NewHas(m.Has),
	}
	u.routesByField = routesByField(m)
	if u.guard && slices.Contains(m.Method, "GET") {
		u.methods = append(slices.Clone(m.Method), "HEAD") // shops run their GET handler for it
	}
	if m.PathRegex != nil {
		u.anyCaseRegex = regexp.MustCompile("(?i)" + m.PathRegex.String())
		u.regexEscaped = strings.ContainsFunc(m.PathRegex.String(), func(r rune) bool { return r == ' ' || r > '~' })
		u.stem = newPathPattern(regexStem(m.PathRegex), true).loose
	}
	if m.PathPrefix != "" {
		u.prefix = newPathPattern(m.PathPrefix, true)
		u.stem = u.prefix.loose
	}
	if m.Path != "" {
		u.path = newPathPattern(m.Path, false)
		u.stem = u.path.loose
	}
	if m.PathRegex != nil {
		u.endsInLiteral = regexEndsInLiteral(m.PathRegex)
	} else {
		u.endsInLiteral = len(u.stem) > 0 && u.stem[len(u.stem)-1].name == ""
	}
	return u
}

func (u *rule) hasMethod(method string) bool {
	return len(u.methods) == 0 || slices.Contains(u.methods, method)
}

func (u *rule) hasHost(host []byte) bool {
	if suffix, ok := strings.CutPrefix(u.host, "*"); ok {
		return len(host) > len(suffix) && string(host[len(host)-len(suffix):]) == suffix
	}
	return u.host == "" || u.host == string(host)
}

func (u *rule) hasExactPath(path []byte) bool {
	if u.path != nil && !u.path.matchesExactly(path) || u.prefix != nil && !u.prefix.matchesExactly(path) {
		return false
	}
	return u.regex == nil || u.regex.Match(path) ||
		u.regexEscaped && hasEscape(path) && u.regex.Match(decodeWithinSegments(nil, path))
}

// hasLoosePath ignores letter case and spare slashes. It may use buffer's memory.
func (u *rule) hasLoosePath(path []byte, buffer *[]byte) bool {
	if u.path != nil && !u.path.matchesLoosely(path) || u.prefix != nil && !u.prefix.matchesLoosely(path) {
		return false
	}
	if u.regex == nil {
		return true
	}
	slashed := append(append((*buffer)[:0], bytes.TrimRight(path, "/")...), '/')
	*buffer = slashed
	return u.anyCaseRegex.Match(slashed[:len(slashed)-1]) || u.anyCaseRegex.Match(slashed)
}

// isFallbackFor reports whether u is a later and wider rule, to which other is an exception,
// as path_prefix: / is for any path.
func (u *rule) isFallbackFor(other *rule) bool {
	if u.order < other.order || u.path != nil || u.regex != nil || len(u.stem) > len(other.stem) {
		return false
	}
	narrower := len(other.stem) > len(u.stem) || other.regex != nil || other.has != nil && u.has == nil
	return narrower && slices.EqualFunc(u.stem, other.stem[:len(u.stem)], func(a, b patternSegment) bool { return a.key == b.key })
}
