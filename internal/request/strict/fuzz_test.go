package strict

import (
	"bytes"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"
)

func cookieIn(line string) (value []byte, ok bool) {
	var headers Headers
	headers.Parse([]byte("Cookie: " + line + crlf))
	return headers.Cookie([]byte("sid"))
}

// FuzzCookie checks that net/http reads the same value from a cookie that we accept, with or without unescaping.
func FuzzCookie(f *testing.F) {
	for _, seed := range []string{"sid=1", `a="b; sid=c"; sid=d`, `sid="x"; SID=y`, "a=1,sid=2; sid=%33", " sid = 1"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, line string) {
		ours, ok := cookieIn(line)
		if !ok || strings.ContainsAny(line, "\r\n") {
			return
		}
		for _, theirs := range (&http.Request{Header: http.Header{"Cookie": {line}}}).CookiesNamed("sid") {
			value := strings.TrimSpace(theirs.Value)
			asPath, err := url.PathUnescape(value)
			if err != nil {
				continue // Go decodes nothing of a value with a broken escape. Like PHP, we decode the rest.
			}
			asQuery, _ := url.QueryUnescape(value)
			if !slices.Contains([]string{theirs.Value, value, asPath, asQuery}, string(ours)) {
				t.Errorf("%q: we read %q, and net/http %q", line, ours, theirs.Value)
			}
		}
	})
}

// FuzzText gives the same text to the readers of names, SKUs and cookies.
func FuzzText(f *testing.F) {
	for _, seed := range []string{"1001", `a="b; sid=c"`, "+.5e3", "ſK[0]"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if upper := strings.ToUpper(text); strings.EqualFold(upper, text) && !strings.Contains(text, "\x00") && relate([]byte(upper), []byte(text)) == unrelated {
			t.Errorf("%q is unrelated to %q", upper, text)
		}
		// An order whose SKU is not UTF-8 is refused before Lookalike sees it.
		if utf8.ValidString(text) && !bytes.Equal(Lookalike(nil, []byte(text)), Lookalike(nil, []byte(" "+text+" "))) {
			t.Errorf("padding changes the form of %q", text)
		}
		if number := LeadingInteger(nil, []byte(text)); len(bytes.Trim(number, "-0123456789")) > 0 {
			t.Errorf("%q starts with %q", text, number)
		}
		if _, ok := cookieIn("sid=1; " + text + "; sid=2"); ok && !strings.Contains(text, "\n") {
			t.Errorf("%q hides a repeated cookie", text)
		}
	})
}
