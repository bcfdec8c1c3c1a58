package learn

import (
	"maps"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/stockgate/stockgate/internal/rehearse/script"
)

const (
	// maxOccurrences bounds the places in one reply for which a pattern is tried.
	maxOccurrences = 8
	// maxContext is how much of the text before a value a pattern may have.
	maxContext = 60
)

// received returns a placeholder for a value that an earlier reply has, or empty. The latest such reply gives it.
func (l *learner) received(v sent) string {
	locators := []func(recordedStep, *script.Document, sent) script.Source{locateByName}
	switch {
	case l.typed[v.name+"="+v.value] || l.isTime(v.value):
		return ""
	case script.IsToken(v.value) && opaque.MatchString(strings.TrimPrefix(v.value, "/")) && !strings.Contains(v.value, "://"), !v.inPath && isSecret(v.name, v.value):
		locators = append(locators, locateAnywhere, locateInText)
	case v.inPath && !strings.ContainsAny(v.value, "0123456789"), !v.inPath && !idName.MatchString(lastWord(v.name)):
		return ""
	}
	for _, locate := range locators {
		for i, step := range slices.Backward(l.steps[:l.now]) {
			for _, reply := range slices.Backward(step.replies) {
				source := locate(step, reply, v)
				if source == "" {
					continue
				}
				if strings.HasPrefix(string(source), script.InCookie+":") { // the shop may renew it with any reply
					name := l.newName(v.name)
					l.script.Values[name] = []script.Source{source}
					return l.remember(v, name)
				}
				return l.remember(v, strings.Trim(l.found(i, v.name, source), "{}"))
			}
		}
	}
	return ""
}

// found makes a step find a value, and returns its placeholder.
func (l *learner) found(step int, field string, source script.Source) string {
	finder := &l.script.Steps[step]
	for name, other := range finder.Find {
		if other == source {
			return "{{" + name + "}}"
		}
	}
	if finder.Find == nil {
		finder.Find = map[string]script.Source{}
	}
	name := l.newName(field)
	finder.Find[name] = source
	return "{{" + name + "}}"
}

// locateByName asks that the names agree too, because a short id is in many replies by chance.
func locateByName(step recordedStep, reply *script.Document, v sent) script.Source {
	folded := script.Fold(v.name)
	if !v.inPath && !script.IsToken(v.name) && reply.Fields()[v.name] == v.value {
		return script.NewSource(script.InHTML, v.name)
	}
	isNew := step.Request.Writes() || step.isOrder // such a reply names what the request has made
	for _, leaf := range reply.Leaves() {
		if leaf.Value != v.value || !isPlainPath(leaf.Path) {
			continue
		}
		key, parent := leaf.Name()
		isID := idName.MatchString(lastWord(key))
		agrees := script.Fold(key) == folded || script.Fold(parent+"_"+key) == folded
		belongs := isID && (isNew || strings.HasPrefix(folded, script.Fold(strings.TrimSuffix(parent, "s"))) && (parent != "" || v.inPath))
		if agrees || belongs && (v.inPath || script.Fold(key) == "id" && len(leaf.Path) <= 4) {
			return script.NewSource(script.InJSON, strings.Join(leaf.Path, "."))
		}
	}
	if (isNew || reply.Redirect() != "") && v.name != "" && !script.IsToken(v.name) {
		before := "[?&]" + regexp.QuoteMeta(v.name) + "="
		if v.inPath {
			before = "/" + regexp.QuoteMeta(v.name) + "/"
		}
		if source := script.NewSource(script.ByPattern, before+`([\w-]+)`); reply.Find(source) == v.value {
			return source
		}
	}
	return ""
}

func locateAnywhere(_ recordedStep, reply *script.Document, v sent) script.Source {
	for _, leaf := range reply.Leaves() {
		if leaf.Value == v.value && isPlainPath(leaf.Path) {
			return script.NewSource(script.InJSON, strings.Join(leaf.Path, "."))
		}
	}
	headers := map[string]string{}
	for name := range reply.Header {
		headers[name] = reply.Header.Get(name)
	}
	for _, place := range []struct {
		kind   string
		values map[string]string
	}{{script.InHTML, reply.Fields()}, {script.InHeader, headers}, {script.InCookie, reply.Cookies}} {
		for _, name := range slices.Sorted(maps.Keys(place.values)) {
			if place.values[name] == v.value && !script.IsToken(name) {
				return script.NewSource(place.kind, name)
			}
		}
	}
	return ""
}

// wordStart matches a word, or an escape, which a pattern must not cut in two.
var wordStart = regexp.MustCompile(`%[0-9A-Fa-f]{2}|[\w@.+-]+`)

// locateInText makes the shortest pattern that finds the value by the words before it. It never takes in another token
// or an e-mail address, since those differ between visitors and may be secrets.
func locateInText(_ recordedStep, reply *script.Document, v sent) script.Source {
	text := reply.Text()
	group := `([\w-]+)`
	if tokenWord.FindString(v.value) != v.value {
		group = `([\w+/=.:|~%*!$-]+)`
	}
	for from, tries := 0, 0; tries < maxOccurrences; tries++ {
		at := strings.Index(text[from:], v.value)
		if at < 0 {
			break
		}
		at, from = from+at, from+at+len(v.value)
		start := max(0, at-maxContext)
		words := wordStart.FindAllStringIndex(text[start:at], -1)
		for _, word := range slices.Backward(words) {
			context, first := text[start+word[0]:at], text[start+word[0]:start+word[1]]
			if script.IsToken(first) || strings.Contains(first, "@") || word[0] == 0 && start > 0 || !utf8.ValidString(context) {
				break
			}
			if strings.HasPrefix(first, "%") || len(first) < 2 {
				continue
			}
			quoted := regexp.MustCompile(`\s+`).ReplaceAllLiteralString(regexp.QuoteMeta(context), `\s+`)
			if source := script.NewSource(script.ByPattern, quoted+group); reply.Find(source) == v.value {
				return source
			}
		}
	}
	return ""
}
