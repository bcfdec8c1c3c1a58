package learn

import (
	"fmt"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/google/uuid"
	"golang.org/x/net/http/httpguts"

	"github.com/stockgate/stockgate/internal/rehearse/exchange"
	"github.com/stockgate/stockgate/internal/rehearse/har"
	"github.com/stockgate/stockgate/internal/rehearse/script"
)

// sent is one value of a request.
type sent struct {
	// name is that of the field or the header. In a path, it is the segment before.
	name, value string
	inPath      bool
	// depth counts the values that this one is a part of.
	depth int
}

const maxNesting = 3

var (
	// namedText matches a named value in GraphQL, in XML, or in JSON that is itself a value.
	namedText   = regexp.MustCompile(`([A-Za-z_][\w-]*)(\\?"?\s*[:=]\s*\\?"|>)((?:[^"\\<]|\\[^"])+)`)
	nestedForm  = regexp.MustCompile(`^[\w%.\[\]-]+=[^\s&]*(?:&[^\s&]*)+$|^[\w%.\[\]-]+=[^\s&=]+$`)
	filledField = regexp.MustCompile(`([\w%.\[\]-]+)\\?"?\s*[:=]\s*(?:\\?")?[^\s&"\\,]`)
	authScheme  = regexp.MustCompile(`^(?i:bearer|token|jwt|basic) +`)
	textOrEmail = regexp.MustCompile(`\{\{[\w|]+\}\}|[\w.+'-]+@[A-Za-z0-9-]+(?:\.[A-Za-z0-9-]+)+|%[0-9A-Fa-f]{2}|[\w-]+`)
)

func (l *learner) request(step recordedStep) exchange.Request {
	from := step.Request
	l.signsIn = slices.ContainsFunc(filledField.FindAllStringSubmatch(from.Target+" "+from.Body, -1), func(found []string) bool { return isPasswordName(found[1]) })
	r := exchange.Request{Method: from.Method, Target: l.target(from.Target, 0), Header: map[string]string{}}
	for _, name := range slices.Sorted(maps.Keys(from.Header)) {
		switch value := from.Header[name]; {
		case ownHeader.MatchString(name), !httpguts.ValidHeaderFieldName(name), !httpguts.ValidHeaderFieldValue(value):
		case name == "Accept" && (step.isPage || value == "*/*"):
		case name == "Content-Type" && strings.EqualFold(strings.ReplaceAll(value, " ", ""), exchange.FormType+";charset=utf-8"):
			r.Header[name] = exchange.FormType
		case name == "Accept", name == "Content-Type", name == "X-Requested-With":
			r.Header[name] = value
		default:
			scheme := authScheme.FindString(value)
			r.Header[name] = scheme + l.value(sent{name: name, value: value[len(scheme):]})
		}
	}
	switch from.Format() {
	case exchange.Form, exchange.Multipart:
		r.Body = l.form(from.Body, 0)
	default:
		r.Body = l.parts(sent{value: from.Body})
	}
	return r.With("Cookie", l.scriptCookies(from.Header["Cookie"]))
}

// scriptCookies keeps the cookies in which a page's script has put a value of a reply. The shop sets the others again.
func (l *learner) scriptCookies(header string) string {
	var kept []string
	cookies, _ := http.ParseCookie(header) // none, if they cannot be read
	for _, cookie := range cookies {
		v := sent{name: cookie.Name, value: script.CookieValue(cookie)}
		isShops := slices.ContainsFunc(l.steps, func(s recordedStep) bool {
			return slices.ContainsFunc(s.replies, func(d *script.Document) bool { return d.Cookies[cookie.Name] != "" })
		})
		if isShops || !script.IsToken(v.value) || script.IsToken(cookie.Name) {
			continue
		}
		if placeholder := l.known(v); placeholder != "" {
			kept = append(kept, cookie.Name+"="+placeholder)
		}
	}
	return strings.Join(kept, "; ")
}

func (l *learner) target(target string, depth int) string {
	path, query, hasQuery := strings.Cut(target, "?")
	segments, before := strings.Split(path, "/"), ""
	for i, segment := range segments {
		plain := exchange.Unescape(strings.ReplaceAll(segment, "+", "%2B"))
		if text := l.value(sent{name: before, value: plain, inPath: true, depth: depth}); text != plain {
			segments[i] = script.EscapeAround(text)
		} else {
			before = plain
		}
	}
	if hasQuery {
		return strings.Join(segments, "/") + "?" + l.form(query, depth)
	}
	return strings.Join(segments, "/")
}

// form keeps the bytes of the fields that do not change, which may be in any charset.
func (l *learner) form(text string, depth int) string {
	fields := exchange.ParseForm(text)
	for i, field := range fields {
		rawName, rawValue, hasValue := strings.Cut(string(field), "=")
		if name := l.words(sent{name: "field", value: field.Name(), depth: depth}); name != field.Name() {
			rawName = script.EscapeAround(name)
		}
		if value := l.value(sent{name: field.Name(), value: field.Value(), depth: depth}); value != field.Value() {
			rawValue = script.EscapeAround(value)
		}
		fields[i] = exchange.Field(rawName)
		if hasValue {
			fields[i] += exchange.Field("=" + rawValue)
		}
	}
	return exchange.JoinForm(fields)
}

// value returns the value, with placeholders for what belongs to the recorded visitor.
func (l *learner) value(v sent) string {
	if v.value == "" {
		return ""
	}
	if placeholder := l.personal(v); placeholder != "" {
		return placeholder
	}
	if slices.Contains(l.SKUs, v.value) {
		return v.value
	}
	if placeholder := l.known(v); placeholder != "" {
		return placeholder
	}
	isNamed := func(name string) bool { return !v.inPath && script.Fold(name) == script.Fold(v.name) }
	switch {
	case slices.ContainsFunc(l.BuyerFields, isNamed):
		return l.remember(v, script.Buyer)
	case l.isTime(v.value), phoneName.MatchString(script.Fold(v.name)) && phoneNumber.MatchString(v.value):
	case l.isLostOrderID(v):
		return l.unexplained(v)
	case !v.inPath && (isSecret(v.name, v.value) || idempotencyName.MatchString(script.Fold(v.name))):
		return l.unexplained(v)
	case !opaque.MatchString(v.value), strings.Contains(v.value, "://"):
		return l.parts(v)
	case script.IsToken(v.value):
		return l.unexplained(v)
	}
	l.typed[v.name+"="+v.value] = true
	return v.value
}

// known returns the placeholder of a value that was sent or received before, or empty.
func (l *learner) known(v sent) string {
	if placeholder := l.replaced[v.value]; placeholder != "" {
		return placeholder
	}
	return l.received(v)
}

// personal returns the placeholder of a value that says who the buyer is, or empty.
func (l *learner) personal(v sent) string {
	folded := script.Fold(v.name)
	if v.inPath {
		folded = ""
	}
	if i := slices.IndexFunc(l.Columns, func(column string) bool { return script.Fold(column) == folded }); i >= 0 {
		if isPasswordName(folded) {
			l.passwords[v.value] = true
		}
		return l.remember(v, l.Columns[i])
	}
	switch {
	case emailAddress.MatchString(v.value) && !isPasswordName(folded):
		return l.remember(v, script.Email)
	case l.signsIn && usernameName.MatchString(folded) && !isSwitch(v.value) && !choice.MatchString(v.value):
		return l.remember(v, script.Username)
	case isPasswordName(folded) && !isSwitch(v.value), l.passwords[v.value] && !v.inPath && !exchange.IsRouting(v.name):
		l.passwords[v.value] = true
		for name, secret := range l.script.Secrets {
			if secret == v.value {
				return "{{" + name + "}}"
			}
		}
		name := l.newName("password")
		l.script.Values[name], l.script.Secrets[name] = []script.Source{script.Secret}, v.value
		return "{{" + name + "}}"
	}
	return ""
}

// remember gives later uses of the value the same placeholder, unless it is so short that they may be chance.
func (l *learner) remember(v sent, name string) string {
	placeholder := "{{" + name + "}}"
	if len(v.value) >= 8 && l.replaced[v.value] == "" {
		l.replaced[v.value] = placeholder
	}
	return placeholder
}

// isLostOrderID reports whether a number after the order is likely its id, from a reply that the browser did not save.
func (l *learner) isLostOrderID(v sent) bool {
	isLostOrder := func(s recordedStep) bool { return s.isOrder && s.lostBody }
	isNamed := v.inPath || strings.Contains(script.Fold(v.name), "order")
	return isNamed && strings.Trim(v.value, "0123456789") == "" && !l.typed[v.name+"="+v.value] && slices.ContainsFunc(l.steps[:l.now], isLostOrder)
}

// isTime reports whether a number is the time of the request, which many scripts add to defeat caches.
func (l *learner) isTime(value string) bool {
	n, err := strconv.ParseInt(value, 10, 64)
	started := l.steps[l.now].Started
	return err == nil && (started.Sub(time.Unix(n, 0)).Abs() < time.Hour || started.Sub(time.UnixMilli(n)).Abs() < time.Hour)
}

// parts rewrites the values inside a value.
func (l *learner) parts(v sent) string {
	inner := v.depth + 1
	_, target, isURL := har.SplitURL(v.value)
	switch {
	case v.depth >= maxNesting:
		return l.unexplained(v)
	case len(exchange.Leaves(v.value)) > 0:
		labels := labelsIn(v.value)
		return exchange.RewriteJSON(v.value, func(leaf exchange.Leaf) string { return l.leaf(leaf, labels, v.depth) })
	case isURL && strings.HasSuffix(v.value, target) && !strings.Contains(strings.TrimSuffix(v.value, target), "@"):
		return strings.TrimSuffix(v.value, target) + script.Nest(l.target(target, inner))
	case strings.HasPrefix(v.value, "/") && !strings.ContainsAny(v.value, " \n") && !strings.HasSuffix(v.value, "="):
		return script.Nest(l.target(v.value, inner))
	case nestedForm.MatchString(v.value):
		return script.Nest(l.form(v.value, inner))
	}
	v.value = namedText.ReplaceAllStringFunc(v.value, func(match string) string {
		found := namedText.FindStringSubmatch(match)
		return found[1] + found[2] + l.value(sent{name: found[1], value: found[3], depth: inner})
	})
	return l.words(v)
}

// labelsIn gives the name in each object that is written as {"name": "password", "value": "…"}, by the object's path.
func labelsIn(text string) map[string]string {
	labels := map[string]string{}
	for _, leaf := range exchange.Leaves(text) {
		if name, _ := leaf.Name(); !leaf.IsKey && (name == "name" || name == "key") {
			labels[objectOf(leaf)] = leaf.Value
		}
	}
	return labels
}

func objectOf(leaf exchange.Leaf) string { return strings.Join(leaf.Path[:len(leaf.Path)-1], ".") }

func (l *learner) leaf(leaf exchange.Leaf, labels map[string]string, depth int) string {
	name, parent := leaf.Name()
	if !leaf.IsKey && innerName.MatchString(name) {
		full := parent + "_" + name
		if label := labels[objectOf(leaf)]; name == "value" && label != "" {
			full = label
		}
		if isPasswordName(full) || isSecret(full, leaf.Value) {
			name = full
		}
	}
	v := sent{name: name, value: leaf.Value, depth: depth}
	rewrite := l.value
	if leaf.IsKey {
		rewrite = l.words
	}
	switch text := rewrite(v); {
	case text == leaf.Value:
		return ""
	case leaf.IsNumber:
		return text
	default:
		return exchange.Quote(text)
	}
}

// words rewrites the tokens and the e-mail addresses in free text.
func (l *learner) words(v sent) string {
	return textOrEmail.ReplaceAllStringFunc(v.value, func(word string) string {
		if strings.HasPrefix(word, "{{") || !script.IsToken(word) && !emailAddress.MatchString(word) {
			return word
		}
		if emailAddress.MatchString(word) {
			return "{{" + script.Email + "}}"
		}
		return l.value(sent{name: "part", value: word, depth: v.depth + 1})
	})
}

// unexplained deals with a token that no recorded reply has. The browser made it, or its reply or its cookie was not
// saved, or it is the same for everybody.
func (l *learner) unexplained(v sent) string {
	name := l.newName(v.name)
	lostBody := slices.ContainsFunc(l.steps[:l.now], func(s recordedStep) bool { return s.lostBody })
	var sources []script.Source
	switch {
	case idempotencyName.MatchString(script.Fold(v.name)), len(v.value) == 36 && uuid.Validate(v.value) == nil && !lostBody && !l.isAnywhere(v.value):
		sources = []script.Source{script.Random}
	case v.name == "" || script.IsToken(v.name) || l.now == 0:
		sources = []script.Source{script.Secret}
	case v.inPath && lostBody:
		sources = []script.Source{script.NewSource(script.ByPattern, "/"+regexp.QuoteMeta(v.name)+"/("+shapeOf(v.value)+`)\b`), script.Secret}
	case v.inPath:
		sources = []script.Source{script.Secret}
	default:
		sources = append(l.conventions(v), script.NewSource(script.ByName, v.name), script.Secret)
	}
	l.script.Values[name] = sources
	if slices.Contains(sources, script.Secret) {
		l.script.Secrets[name] = v.value
	}
	return l.remember(v, name)
}

func shapeOf(value string) string {
	if strings.Trim(value, "0123456789") == "" {
		return `\d+`
	}
	return `[\w-]{` + strconv.Itoa(len(value)) + `}`
}

// conventions gives the places in which WordPress keeps a nonce that it sends under another name.
func (l *learner) conventions(v sent) []script.Source {
	_, query, _ := strings.Cut(l.steps[l.now].Request.Target, "?")
	action, isAction := strings.CutPrefix(query, "wc-ajax=")
	switch {
	case v.name == "X-Wp-Nonce":
		return []script.Source{script.NewSource(script.ByPattern, `createNonceMiddleware\( "(\w+)`)}
	case v.name == "Nonce":
		return []script.Source{script.NewSource(script.ByName, "storeApiNonce")}
	case v.name == "security" && isAction && tokenWord.FindString(action) == action:
		return []script.Source{script.NewSource(script.ByName, action+"_nonce")}
	}
	return nil
}

// isAnywhere also searches the files and the hosts that are left out.
func (l *learner) isAnywhere(value string) bool {
	return slices.ContainsFunc(l.recording.Entries, func(e har.Entry) bool {
		return e.Started.Before(l.steps[l.now].Started) && strings.Contains(e.Reply.Body, value)
	})
}

// newName makes a placeholder's name from a field's. A field may be named by a token, which must not be printed.
func (l *learner) newName(field string) string {
	if script.IsToken(field) {
		field = "token"
	}
	name := script.Name(field)
	for n := 2; l.names[name]; n++ {
		name = fmt.Sprintf("%s_%d", script.Name(field), n)
	}
	l.names[name] = true
	return name
}
