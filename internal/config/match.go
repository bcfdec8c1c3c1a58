package config

import (
	"net/netip"
	"regexp"
	"slices"
	"strings"

	"github.com/stockgate/stockgate/internal/config/decode"
)

// Match holds conditions that must all be true. One that is left out is true.
type Match struct {
	// Host is a name without a port, in lower case; *.example.com matches its subdomains.
	Host string `yaml:"host"`
	// Method lists methods in upper case; one may be written without the list.
	Method []string `yaml:"method" min:"1" max:"32"`
	// Path is the whole path, in which a segment {NAME} matches any one segment.
	Path string `yaml:"path"`
	// PathPrefix matches whole segments.
	PathPrefix string         `yaml:"path_prefix"`
	PathRegex  *regexp.Regexp `yaml:"path_regex"`
	// Has lists sources in the request that must each yield a value.
	Has Sources `yaml:"has" min:"1" max:"16"`
}

func (m *Match) Check(at *decode.Place, _ *Config) {
	if host := at.Key("host"); host.Valid() {
		m.Host = strings.TrimSuffix(strings.ToLower(m.Host), ".")
		if addr, err := netip.ParseAddr(strings.Trim(m.Host, "[]")); err == nil {
			m.Host = addr.String()
		} else if !isHost(strings.TrimPrefix(m.Host, "*.")) {
			host.Errorf("is not a host name; write it like shop.example or *.shop.example, in ASCII, with no scheme, port or path")
		}
	}
	for i := range m.Method {
		m.Method[i] = strings.ToUpper(strings.TrimSpace(m.Method[i]))
		checkMethod(at.Key("method").Index(i), m.Method[i])
	}
	first := ""
	for _, key := range []string{"path", "path_prefix", "path_regex"} {
		if at.Key(key).Given && first != "" {
			at.Key(key).KeyErrorf("cannot go with %s; keep one, or make match a list of alternatives", first)
		} else if at.Key(key).Given {
			first = key
		}
	}
	checkPath(at.Key("path"), true)
	checkPath(at.Key("path_prefix"), false)
	for i, s := range m.Has {
		source := at.Key("has").Index(i)
		if source.Valid() && s.From.Kind != FromIP && !s.From.Kind.isSent() {
			source.Errorf("%s is not known until a route is chosen; use header:, cookie:, query:, form:, json:, graphql: or ip, and for the path, path_regex", s.From)
		} else if source.Valid() && s.Default != nil && s.Pattern == nil {
			source.Key("default").KeyErrorf("makes every request match; remove it, or add a pattern")
		}
	}
}

// checkMethod takes only known methods, since a guard on a misspelt one would guard nothing.
func checkMethod(at *decode.Place, method string) {
	known := strings.Fields("GET HEAD POST PUT PATCH DELETE OPTIONS TRACE CONNECT QUERY PURGE " +
		"PROPFIND PROPPATCH MKCOL COPY MOVE LOCK UNLOCK REPORT SEARCH")
	if !at.Valid() || slices.Contains(known, method) {
		return
	}
	if meant := decode.Closest(method, known); meant != "" && isToken(method) {
		at.Errorf("%s is not a method; did you mean %q?", at.Display(), meant)
	} else {
		at.Errorf("%s is not a method; write one such as POST, a list such as [PUT, POST], or leave method out for any", at.Display())
	}
}

func checkPath(at *decode.Place, mayCapture bool) {
	switch path := at.Text; {
	case !at.Valid():
	case !strings.HasPrefix(path, "/"):
		at.Errorf("does not start with /; write only the path, such as /api/orders")
	case strings.ContainsAny(path, "?#"):
		at.Errorf("%s goes on past the path; remove the ? or # and what follows", at.Display())
	case strings.Contains(path, "*"):
		at.Errorf("* is not a wildcard here; use path_prefix for all below a path, {NAME} in path for one segment, or path_regex")
	case strings.ContainsFunc(path, decode.IsInvisible) || strings.TrimSpace(path) != path:
		at.Errorf("%s holds an invisible character or ends with a space; remove it", at.Display())
	case !mayCapture && strings.ContainsAny(path, "{}"):
		at.Errorf("{NAME} works only in path; use path or path_regex")
	default:
		checkSegments(at)
	}
}

func checkSegments(at *decode.Place) {
	segments := strings.Split(at.Text, "/")
	for i, segment := range segments {
		switch {
		case at.HasError:
		case strings.HasPrefix(segment, ":") && decode.IsVariableName(segment[1:]):
			at.Errorf("%s would match only a real colon; write {NAME} in path for a segment that varies", at.Display())
		case !strings.ContainsAny(segment, "{}"):
		case !isCapture(segment):
			at.Errorf("%s has a brace out of place; make {NAME} a whole segment, named with letters, digits, _ or -", at.Display())
		case slices.Contains(segments[:i], segment):
			at.Errorf("%s has one {NAME} twice; give each its own name", at.Display())
		}
	}
}

func isCapture(segment string) bool {
	return len(segment) > 2 && segment[0] == '{' && segment[len(segment)-1] == '}' && decode.IsWord(segment[1:len(segment)-1], "_-")
}

func (m Match) captures(name string) bool {
	return slices.Contains(strings.Split(m.Path, "/"), "{"+name+"}")
}

// covers reports whether m matches every request that other is written for, ignoring unusual spellings of a path. If it
// cannot tell, it returns false.
func (m Match) covers(other Match) bool {
	domain, isWildcard := strings.CutPrefix(m.Host, "*")
	if m.Host != "" && m.Host != other.Host && (!isWildcard || !strings.HasSuffix(other.Host, domain)) {
		return false
	}
	escapes := func(method string) bool { return !slices.Contains(m.Method, method) }
	if len(m.Method) > 0 && (len(other.Method) == 0 || slices.ContainsFunc(other.Method, escapes)) {
		return false
	}
	return m.coversHas(other) && m.coversPath(other)
}

// coversHas says whether other asks for all that m does.
func (m Match) coversHas(other Match) bool {
	return !slices.ContainsFunc(m.Has, func(s Source) bool { return !slices.ContainsFunc(other.Has, s.equal) })
}

func (m Match) coversPath(other Match) bool {
	if m.PathRegex != nil {
		return other.Path != "" && m.PathRegex.MatchString(other.Path) ||
			other.PathRegex != nil && other.PathRegex.String() == m.PathRegex.String()
	}
	isSlash := func(r rune) bool { return r == '/' }
	ours, theirs := strings.FieldsFunc(m.Path+m.PathPrefix, isSlash), strings.FieldsFunc(other.Path+other.PathPrefix, isSlash)
	if len(theirs) < len(ours) || m.Path != "" && (other.Path == "" || len(theirs) != len(ours)) {
		return false
	}
	return slices.EqualFunc(ours, theirs[:len(ours)], func(a, b string) bool { return a == b || isCapture(a) })
}

// overlapsOnOtherHosts says whether other takes some of m's requests once they name another host.
func (m Match) overlapsOnOtherHosts(other Match) bool {
	if (Match{Host: m.Host}).covers(Match{Host: other.Host}) {
		return false
	}
	shared := func(method string) bool { return slices.Contains(m.Method, method) }
	if len(m.Method) > 0 && len(other.Method) > 0 && !slices.ContainsFunc(other.Method, shared) {
		return false
	}
	return (other.coversHas(m) || m.coversHas(other)) && (other.coversPath(m) || m.coversPath(other))
}
