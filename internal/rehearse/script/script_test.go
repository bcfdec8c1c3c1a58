package script

import (
	"net/http"
	"reflect"
	"strings"
	"testing"

	"github.com/stockgate/stockgate/internal/rehearse/exchange"
)

const example = `site: https://shop.example
headers: {Accept: application/json}
values: {password: secret, token: [header:Auth-Token, "named:token"]}
steps:
  - request: POST /login
    json: '{"password":"{{password}}"}'
    once: true
    find: {cart: "json:cart.id"}
  - {request: "POST /carts/{{cart}}", order: true, page: true, multipart: a=1, status: 303}
spellings: [{request: "GET /buy?cart={{cart}}"}]
`

func TestAValueIsEscapedForItsPlace(t *testing.T) {
	value := func(name string) string { return map[string]string{"v": `a&b "c"/`}[name] }
	for _, c := range []struct{ contentType, body, want string }{
		{exchange.FormType, "x={{v}}&inner={{v|url}}", "x=a%26b%20%22c%22%2F&inner=a%2526b%2520%2522c%2522%252F"},
		{exchange.JSONType, `{"x":"{{ V }}"}`, `{"x":"a&b \"c\"/"}`},
		{"text/xml", "<x>{{v}}</x>", `<x>a&b "c"/</x>`},
	} {
		got := Fill(exchange.Request{Target: "/{{v}}", Header: map[string]string{"Content-Type": c.contentType, "Authorization": "Bearer {{unknown}}"}, Body: c.body}, value)
		if got.Body != c.want || got.Target != "/a%26b%20%22c%22%2F" || len(got.Header) != 1 {
			t.Errorf("%s: got %s, %v, %s", c.contentType, got, got.Header, got.Body)
		}
	}
}

func TestEachSourceFindsItsValue(t *testing.T) {
	page := NewDocument(exchange.Reply{
		Header: http.Header{"X-Csrf-Token": {"h"}, "Location": {"/orders/17?key=abcdefgh1"}},
		Body:   `<meta name="m" content="meta"><select name="s"><option value="1"><option value="2" selected></select><script>a = {storeNonce: 'abcdef123'}</script>`,
	}, map[string]string{"c": "cookie"})
	for source, want := range map[Source]string{
		"html:m": "meta", "html:s": "2", "header:x-csrf-token": "h", "cookie:c": "cookie", `pattern:/orders/(\d+)`: "17",
		"named:csrfToken": "h", "named:storeNonce": "abcdef123", "named:key": "abcdefgh1", "json:a": "",
	} {
		if got := page.Find(source); got != want {
			t.Errorf("%s gives %q, want %q", source, got, want)
		}
	}
	if got := NewDocument(exchange.Reply{Body: `{"a":[{"id":1},{"id":12345678901234567890}]}`}, nil).Find("json:a.1.id"); got != "12345678901234567890" {
		t.Errorf("a long number is read as %q", got)
	}
}

func TestAMistakeHasItsLineAndQuotesNoValue(t *testing.T) {
	for _, c := range []struct{ old, wrong, want string }{
		{"POST /login", "POST https://s3cret.example/login", "line 5: a request is a method and a path"},
		{`'{"password":"{{password}}"}'`, `{"password": "s3cret"}`, "line 6: text is expected"},
		{"password: secret", "password: s3cret", "line 3: this is not a source"},
		{"once: true", "onse: s3cret", "line 7: a step has only the keys"},
		{"once: true", "order: true", "exactly one step"},
		{"    once: true", "   once: 's3cret", "neither a HAR file nor valid YAML"},
	} {
		if _, err := Read([]byte(strings.Replace(example, c.old, c.wrong, 1))); err == nil || !strings.Contains(err.Error(), c.want) || strings.Contains(err.Error(), "s3cret") {
			t.Errorf("%s: got %v", c.wrong, err)
		}
	}
}

func TestAccountsAsSpreadsheetsSaveThem(t *testing.T) {
	want := []map[string]string{{"email": "a@b.example", "password": "x,y;z"}}
	for _, text := range []string{
		"email,password\ra@b.example,\"x,y;z\"", "E-Mail;Password\r\n\r\na@b.example;\"x,y;z\"\r\n;\r\n", "Our accounts\nemail\tpassword\t\na@b.example\tx,y;z\t\n",
	} {
		if got, err := ReadAccounts([]byte(text)); err != nil || !reflect.DeepEqual(got.Rows, want) {
			t.Errorf("%q gives %v, %v", text, got, err)
		}
	}
	for text, want := range map[string]string{
		"a@b.example,s3cret\nc@b.example,s3cret": "line 1 is an account", "email,password\na,s3cret,x": "line 2 has more values",
		"email,password\na,s3cret\na,s3cret": "line 3 repeats line 2", "cookie\ns3cret": "line 2: the cookies", "email\n": "no accounts",
		"email,password\na,": "line 2 has no password",
	} {
		if _, err := ReadAccounts([]byte(text)); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "s3cret") {
			t.Errorf("%q gives %v", text, err)
		}
	}
}

// What is saved of a script must send the same requests.
func FuzzScript(f *testing.F) {
	f.Add(example)
	f.Fuzz(func(t *testing.T, text string) {
		s, err := Read([]byte(text))
		if err != nil {
			return
		}
		saved, err := s.YAML()
		if err != nil {
			t.Fatal(err)
		}
		again, err := Read(saved)
		if err != nil {
			t.Fatalf("%v:\n%s", err, saved)
		}
		for i, step := range s.Steps {
			if was, is := s.Request(step), again.Request(again.Steps[i]); !reflect.DeepEqual(was, is) || !strings.HasPrefix(is.Target, "/") {
				t.Fatalf("step %d was %#v, and is %#v", i+1, was, is)
			}
		}
	})
}

func FuzzAccounts(f *testing.F) {
	f.Add("Title\nemail;cookie\na@b.example;\"a=1; b=2\"\n")
	f.Fuzz(func(t *testing.T, text string) {
		accounts, err := ReadAccounts([]byte(text))
		if err != nil {
			return
		}
		for _, row := range accounts.Rows {
			if len(row) != len(accounts.Columns) {
				t.Fatalf("%v lacks some of %v", row, accounts.Columns)
			}
		}
	})
}
