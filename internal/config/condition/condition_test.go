package condition

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"unicode/utf8"
)

type reply struct {
	status int
	body   string
}

func (r reply) Status() int { return r.status }

func (r reply) TextFor(nonASCII string) ([]byte, error) {
	if nonASCII != "" && !utf8.ValidString(r.body) {
		return nil, errors.New("no charset")
	}
	return []byte(r.body), nil
}

func (r reply) Header(name string) []byte {
	return []byte(map[string]string{"Location": "/thanks", "Note": "\xb3\xc9"}[name])
}

func test(t *testing.T, text string, r reply) (bool, error) {
	t.Helper()
	c, mistake := Compile(text)
	if mistake != nil {
		t.Fatalf("%s: %+v", text, mistake)
	}
	return c.Test(&Subject{Reply: r})
}

func TestWhatIsMissingIsAnErrorUnlessExcused(t *testing.T) {
	for _, c := range []struct{ text, body, want string }{
		{`json.code != 200`, `{"code":500}`, "true"},
		{`json.code != 200`, `{"code":200.0}`, "false"},
		{`json.code != 200`, `{}`, "error"},
		{`json.code != 200`, ``, "error"},
		{`json.code != 200`, `{"code":500} x`, "error"},
		{`json["code"] not in [200]`, `[]`, "error"},
		{`json.a.b[1] != 1`, `{"a":{"b":[1]}}`, "error"},
		{`json.a.b[-1] == 1`, `{"a":{"b":[1]}}`, "true"},
		{`any(json.lines, .ok != true)`, `{"lines":[{}]}`, "error"},
		{`all(json.lines, .ok)`, `{"lines":[{"ok":true}]}`, "true"},
		{`json.error == nil`, `{"error":null}`, "true"},
		{`json.ok`, `{"ok":true}`, "true"},
		{`json.ok`, `{"ok":1}`, "error"},
		{`json?.error != nil`, `{}`, "false"},
		{`json?.error.code == nil`, `<html>`, "true"},
		{`json.data?.id == nil`, `{}`, "true"},
		{`json.data?.id == nil`, `<html>`, "error"},
		{`(json.a.b ?? 7) == 7`, `{}`, "true"},
		{`(json.a ?? 7) == 7`, `<html>`, "error"},
		{`(json.a ?? json.b) != 7`, `{}`, "error"},
		{`"error" in json`, `{"error":1}`, "true"},
		{`"id" not in json`, `<html>`, "error"},
		{`status == 200 || json.code != 0`, ``, "true"},
		{`status in 400..499 && json.code != 0`, ``, "false"},
		{`not (body contains "Thanks")`, ``, "error"},
		{`(body ?? "") == ""`, ``, "true"},
		{`body matches "^Th" && split(body, " ")[1] == "you"`, `Thank you`, "true"},
		{`header("Location") endsWith "thanks" && header("X") == ""`, ``, "true"},
		{`not (body contains "成功")`, `{"msg":"\u6210\u529f"}`, "false"},
		{`body contains "成功"`, `{"msg":"\u6210\u529F"}`, "true"},
		{`body contains "成功"`, `<p>&#x6210;&#x529F;</p>`, "true"},
		{`body contains "成功"`, `<p>&#25104;&#x529f;</p>`, "true"},
		{`body contains "成功"`, `{"msg":"\u5931\u8d25"}`, "false"},
		{`body contains "🎉"`, `{"msg":"\ud83c\udf89"}`, "true"},
		{`body contains "\\u6210"`, `{"msg":"\u6210"}`, "true"},
		{`fromJSON(body).msg == "成"`, `{"msg":"\u6210","path":"\\u6210"}`, "true"},
		{`body contains "OK"`, "OK \xb3\xc9", "true"},
		{`not (body contains "成")`, "\xb3\xc9", "error"},
		{`not (body contains "\u6210")`, "\xb3\xc9", "error"},
		{`body not matches "\\x{6210}"`, "\xb3\xc9", "error"},
		{`body matches "(?i)ok\\s[^a]"`, "OK \xb3\xc9", "true"},
		{`json.msg not in ["成"]`, "{\"msg\":\"\xb3\xc9\"}", "error"},
		{`json?.成 == nil`, "{\"\xb3\xc9\":1}", "error"},
		{`status == 200 || body contains "成"`, "\xb3\xc9", "true"},
		{`header("Note") != "成"`, ``, "error"},
		{`header("Note") != ""`, ``, "true"},
		{`json.id == 9007199254740993`, `{"id":9007199254740992}`, "false"},
		{`string(json.id) == "123456789012345678901234"`, `{"id":123456789012345678901234}`, "true"},
	} {
		answer, err := test(t, c.text, reply{200, c.body})
		got := fmt.Sprint(answer)
		if err != nil {
			got = "error"
		}
		if got != c.want {
			t.Errorf("%s of %q: got %s (%v), want %s", c.text, c.body, got, err, c.want)
		}
	}
}

func TestALoopInALoopRunsOutOfBudget(t *testing.T) {
	long := reply{200, `{"a":[` + strings.Repeat("1,", 20_000) + `1]}`}
	if _, err := test(t, `all(json.a, # == 1)`, long); err != nil {
		t.Error(err)
	}
	if _, err := test(t, `all(json.a, 2 not in json.a)`, long); !errors.Is(err, errCostly) {
		t.Errorf("got %v, want %v", err, errCostly)
	}
}

func TestMistakesAreFoundWhereTheyAre(t *testing.T) {
	for text, offset := range map[string]int{
		`status == 200 && jsno.ok`: 17, `status == "200"`: 7, `status`: 0, `header(1) == ""`: 7, `Status() == 1`: 0,
		`repeat(body, 9) == ""`: 0, `let a = body; a == ""`: 4, `$env != nil`: 0, `body matches "("`: 5,
	} {
		if _, m := Compile(text); m == nil || m.Offset != offset {
			t.Errorf("%s: got %+v, want a mistake at %d", text, m, offset)
		}
	}
}
