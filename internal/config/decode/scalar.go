package decode

import (
	"errors"
	"net/netip"
	"reflect"
	"regexp"
	"regexp/syntax"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"
)

const (
	// MaxName is the default bound on a name, in bytes.
	MaxName    = 255
	maxPattern = 4096
)

func isScalar(v reflect.Value) bool {
	switch v.Addr().Interface().(type) {
	case TextParser, *time.Time, *netip.Prefix, *regexp.Regexp:
		return true
	}
	return v.Kind() == reflect.String || v.Kind() == reflect.Bool || v.CanInt()
}

// parseScalar reads at.Text into v.
func (at *Place) parseScalar(v reflect.Value, tag reflect.StructTag) {
	if at.Text == "" && (v.Kind() != reflect.String || tag.Get("required")+tag.Get("default") != "") {
		at.ReportEmpty()
		return
	}
	switch v.Addr().Interface().(type) {
	case *bool, *time.Duration, *time.Time, *netip.Prefix:
		if !at.CheckHalfWidth() {
			return
		}
	}
	switch target := v.Addr().Interface().(type) {
	case TextParser:
		target.ParseText(at)
	case *time.Duration:
		*target = at.duration()
	case *time.Time:
		*target = at.time()
	case *netip.Prefix:
		*target = at.Network()
	case *regexp.Regexp:
		at.pattern(target)
	case *bool:
		*target = at.boolean()
	case *int:
		*target = at.Integer()
	default:
		if words := tag.Get("words"); words != "" {
			v.SetString(at.OneOf(strings.Fields(words)...))
		} else {
			v.SetString(at.Text)
		}
	}
	if v.CanInt() && !at.HasError {
		at.checkBounds(v, tag)
	}
}

// ReportEmpty reports a value that must not be empty.
func (at *Place) ReportEmpty() {
	if at.FromEnv() {
		at.Unreadablef("%s is empty; set the variable to a value", at.Display())
	} else {
		at.Unreadablef("is empty; give it a value")
	}
}

// checkBounds reads the min and max tags as the field's own type, so that messages show them as users write them.
func (at *Place) checkBounds(v reflect.Value, tag reflect.StructTag) {
	bound := func(text string) int64 {
		limit := reflect.New(v.Type()).Elem()
		(&Place{file: at.file, Path: at.Path, Text: text}).parseScalar(limit, "")
		return limit.Int()
	}
	if least := tag.Get("min"); least != "" && v.Int() < bound(least) {
		at.Errorf("%s is too small; write %s or more", at.Display(), least)
	}
	if most := tag.Get("max"); most != "" && v.Int() > bound(most) {
		at.Errorf("%s is too large; write %s or less", at.Display(), most)
	}
}

func tagNumber(tag reflect.StructTag, name string, otherwise int) int {
	if n, err := strconv.Atoi(tag.Get(name)); err == nil {
		return n
	}
	return otherwise
}

// OneOf returns the word that the value equals, in any letter case. Otherwise it reports a mistake and returns "".
func (at *Place) OneOf(words ...string) string {
	word := strings.ToLower(strings.TrimSpace(at.Text))
	if slices.Contains(words, word) {
		return word
	}
	if at.CheckHalfWidth() {
		at.Errorf("%s is not known; %s", at.Display(), Suggest(word, words))
	}
	return ""
}

func (at *Place) boolean() bool {
	switch strings.ToLower(strings.TrimSpace(at.Text)) {
	case "true", "yes", "on":
		return true
	case "false", "no", "off":
	default:
		at.Errorf("%s is neither true nor false; write one of them", at.Display())
	}
	return false
}

// Integer reads a whole number, always in decimal: 010 is ten.
func (at *Place) Integer() int {
	n, err := strconv.Atoi(strings.ReplaceAll(strings.TrimSpace(at.Text), "_", ""))
	if err != nil && !errors.Is(err, strconv.ErrRange) && at.CheckHalfWidth() { // out of range, n is the nearest int, for the bounds to refuse
		at.Errorf("%s is not a whole number; write digits only, such as 100", at.Display())
	}
	return n
}

func (at *Place) pattern(target *regexp.Regexp) {
	if len(at.Text) > maxPattern {
		at.Errorf("is %d bytes long; keep a pattern to %d", len(at.Text), maxPattern)
		return
	}
	if !at.Spend(100 + len(at.Text) + patternSize(at.Text)) { // compiling costs far more than reading
		return
	}
	if err := target.UnmarshalText([]byte(at.Text)); err != nil {
		cause := syntax.ErrInternalError
		if e, ok := errors.AsType[*syntax.Error](err); ok {
			cause = e.Code
		}
		at.Errorf("%s is not a regular expression (%s); use RE2 syntax, which has no look-around or back-references", at.Display(), cause)
	}
}

// CheckName reports a name that is empty, too long, or unsafe in a database key or a log line.
func (at *Place) CheckName(pos Position, name string, most int) {
	switch {
	case name == "":
		at.ErrorAt(pos, "the name is empty; write one")
	case len(name) > most:
		at.ErrorAt(pos, "the name is %d bytes long; keep it to %d", len(name), most)
	case !utf8.ValidString(name) || strings.ContainsFunc(name, IsInvisible):
		at.ErrorAt(pos, "the name holds a control or invisible character; type it again")
	case strings.TrimSpace(name) != name:
		at.ErrorAt(pos, "the name starts or ends with a space; remove it")
	case strings.ContainsFunc(name, func(r rune) bool { return isFullWidth(r) && unicode.In(r, unicode.Letter, unicode.Digit) }):
		at.Warnf("has full-width letters or digits, which no plain ones match; type it again, unless the shop writes it so")
	}
}

// IsInvisible is true of control characters, and of the hidden marks that come with copied text. It allows joiners,
// which are part of words in some scripts.
func IsInvisible(r rune) bool {
	return unicode.In(r, unicode.Cc, unicode.Cf) && !unicode.Is(unicode.Join_Control, r)
}

// isFullWidth is true of what a Chinese or Japanese keyboard types in place of ASCII.
func isFullWidth(r rune) bool { return r >= '！' && r <= '～' }

// CheckHalfWidth reports an error and returns false if the value has full-width characters, which look almost right in
// a number, a time or a word.
func (at *Place) CheckHalfWidth() bool {
	plain := !strings.ContainsFunc(at.Text, isFullWidth)
	if !plain {
		at.Errorf("%s %s", at.Display(), fullWidth)
	}
	return plain
}

// ParseNetwork reads an address or a CIDR range. IPv4 written as IPv6 becomes IPv4, as clients' addresses do.
func ParseNetwork(text string) (netip.Prefix, bool) {
	text = strings.TrimSpace(text)
	if addr, err := netip.ParseAddr(text); err == nil {
		addr = addr.Unmap()
		return netip.PrefixFrom(addr, addr.BitLen()), true
	}
	prefix, err := netip.ParsePrefix(text)
	const mappedBits = 96
	if prefix.Addr().Is4In6() && prefix.Bits() >= mappedBits {
		prefix = netip.PrefixFrom(prefix.Addr().Unmap(), prefix.Bits()-mappedBits)
	}
	return prefix.Masked(), err == nil
}

// Network reads the value as ParseNetwork does, and reports one that is neither an address nor a range.
func (at *Place) Network() netip.Prefix {
	prefix, ok := ParseNetwork(at.Text)
	if !ok {
		at.Errorf("%s is not an address or a network; write it like 10.0.0.7 or 10.0.0.0/8", at.Display())
	}
	return prefix
}

// patternSize is about how many instructions a pattern compiles to: the eleven bytes of [a-z]{1000} make a thousand.
func patternSize(pattern string) int {
	tree, err := syntax.Parse(pattern, syntax.Perl)
	if err != nil {
		return 0 // compiling it says why
	}
	return treeSize(tree)
}

func treeSize(tree *syntax.Regexp) int {
	size := 1
	if tree.Op == syntax.OpLiteral {
		size = len(tree.Rune)
	}
	for _, sub := range tree.Sub {
		size += treeSize(sub)
	}
	return size * max(1, tree.Min, tree.Max)
}
