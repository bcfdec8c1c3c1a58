package request

import (
	"bytes"
	"strings"
	"testing"
)

type readCase struct{ wire, want string }

func checkReads(t *testing.T, source string, cases []readCase) {
	t.Helper()
	s := NewSource(sources(t, source))
	for _, c := range cases {
		r := parse(t, c.wire)
		for range 2 { // the second read comes from what the first has parsed
			if got := read(s, r); got != c.want {
				t.Errorf("%s of %.300q: got %q, want %q", source, c.wire, got, c.want)
			}
		}
	}
}

func TestHeaderSource(t *testing.T) {
	checkReads(t, "header:X-User-Id", []readCase{
		{get("/", "x-user-id: \tana "), "ana"},
		{get("/", "X-User-Id: ana", "X-User-Ip: bo", "Connection: keep-alive"), "ana"},
		{get("/"), none},
		{get("/", "X-User-Id: ana", "x-user-id: bo"), refused},
		{get("/", "X-User-Id: ana", "X-User-Id: ana"), "ana"},
		{get("/", "X-User-Id: ana", "X_User_Id: bo"), refused},
		{get("/", "X.User.Id: bo"), refused},
		{get("/", "X-User-Id: ana", " bo"), refused},
		{get("/", "X-User-Id: ana", "Connection: close, x-user-id"), refused},
	})
}

func TestATrailerIsNoHeader(t *testing.T) {
	r := parse(t, "POST / HTTP/1.1\r\nHost: shop\r\nTransfer-Encoding: chunked\r\nTrailer: X-User-Id\r\n\r\n"+
		"2\r\n{}\r\n0\r\nX-User-Id: bo\r\n\r\n")
	if got := outcome(r.Body()); got != "{}" {
		t.Fatalf("the body is %q", got)
	}
	if got := read(NewSource(sources(t, "header:X-User-Id")), r); got != none {
		t.Errorf("got %q", got)
	}
}

func TestCookieSource(t *testing.T) {
	checkReads(t, "cookie:s_id", []readCase{
		{get("/", `Cookie: j={"a":1}; q="x y"; s_id=a+b=; _s_id=c`), "a+b="},
		{get("/", "Cookie: a=1", `Cookie: s_id="%61bc"`), "abc"},
		{get("/", "Cookie: a=s_id=1; back=/?s_id=2"), none},
		{get("/", "Cookie: s_id=1; s_id=1", "Cookie: s_id=1"), "1"},
		{get("/", "Cookie: s_id=1; s_id=2"), refused},
		{get("/", "Cookie: s_id=1", "Cookie: s_id=2"), refused},
		{get("/", "Cookie: s_id=1; s.id=2"), refused},
		{get("/", "Cookie: S_ID=2"), refused},
		{get("/", "Cookie: s%5Fid=2"), refused},
		{get("/", "Cookie: s_id =2"), refused},
		{get("/", "Cookie: s_id[]=2"), refused},
		{get("/", "Cookie: a=1, s_id=2; s_id=1"), refused},
		{get("/", "Cookie: a=1 s_id=2"), refused},
		{get("/", `Cookie: a="; s_id=2; b="`), refused},
		{get("/", "Cookie: s_id=1", "Connection: Cookie"), refused},
	})
}

func TestACookieByTheStartOfItsName(t *testing.T) {
	checkReads(t, "cookie:wp_session_*", []readCase{
		{get("/", "Cookie: wp_session=1; wp_session_9f2c=a%7Cb; x_wp_session_1=2"), "a|b"},
		{get("/", "Cookie: wp_session=1"), none},
		{get("/", "Cookie: wp_session_1=a; wp_session_2=b"), refused},
		{get("/", "Cookie: wp_session_1=a; wp.session_2=b"), refused},
		{get("/", "Cookie: wp%5Fsession_1=a"), refused},
		{get("/", "Cookie: a=1, wp_session_1=a"), refused},
	})
	values, _ := NewSource(sources(t, "cookie:wp_session_*")).Values(parse(t, get("/", "Cookie: wp_session_2=b; wp.session_1=a")))
	if len(values) != 2 || string(values[0]) != "a" || string(values[1]) != "b" {
		t.Errorf("a turn is taken for %q, want both cookies", values)
	}
}

func TestReadingACookieLeavesTheHeaderAlone(t *testing.T) {
	const cookies = `j={"a":1}; q="x"; sid=1`
	r := parse(t, get("/", "Cookie: "+cookies))
	if got := read(NewSource(sources(t, "cookie:sid")), r); got != "1" || !strings.Contains(r.HTTP.Request.Header.String(), cookies) {
		t.Errorf("got %q and left %q", got, r.HTTP.Request.Header.String())
	}
}

func TestQueryAndFormSources(t *testing.T) {
	for name, cases := range map[string]map[string]string{
		"sku_id": {
			"sku_id=1001": "1001", "a=%zz&sku_id=a+b%2B&b=1;2&a=2": "a b+", "%73ku_id=1": "1",
			"": none, "sku_id=": none, "sku_id": none, "sku_ids=1&skuid=2&a[sku_id]=3": none,
			"sku_id=1&sku_id=2": refused, "sku_id=1&%73ku_id=1": "1", "SKU_ID=1": refused, "s%E2%84%AAu_id=1": refused,
			"sku.id=1": refused, "sku+id=1": refused, "sku[id=1": refused, "+sku_id=1": refused, "sku_id[]=1": refused,
			"sku_id[a]=1": refused, "sku_id%00x=1": refused, "[sku_id]=1": refused, "%u0073ku_id=1": refused,
			"a=1;sku_id=2": refused, "sku_id=1;a=2": refused, "sku_id=1%": refused,
			strings.Repeat("a=1&", 999) + "sku_id=1": "1", strings.Repeat("a=1&", 1000) + "sku_id=1": refused,
		},
		"items[0][qty]": {
			"items[0][sku]=7&items%5B0%5D%5Bqty%5D=2&items[1][qty]=3": "2",
			"items[0][qty]=2&items=1":                                 refused, "items[0][qty]=2&items[0]=1": refused, "items[][qty]=2": refused,
			"items[0][qty]x=2": refused, "items[00][QTY]=2": refused, "items[0][qty]=2&items[0]x=1": refused,
		},
		"id[]":         {"id[]=1": "1", "id[]=1&id[]=1": refused},
		"items[0].qty": {"items[0].sku=7&items[0].qty=2": "2", "Items[0].Qty=2": refused},
	} {
		for text, want := range cases {
			checkReads(t, "query:"+name, []readCase{{get("/?" + text), want}})
			checkReads(t, "form:"+name, []readCase{{post("/", text, asForm), want}})
		}
	}
	checkReads(t, "query:sku", []readCase{{get("/?a=#&sku=1"), refused}, {get("/?sku#=1"), refused}})
}

func TestFormMustBeDecodable(t *testing.T) {
	checkReads(t, "form:q", []readCase{
		{post("/", "q=2", asForm+"; charset=UTF-8", "Content-Encoding: identity"), "2"},
		{post("/", "q=2", asForm+`;charset="ISO-8859-1"`), "2"},
		{post("/", "q=2", asForm+"; charset=utf-8; charset=ibm037"), refused},
		{post("/", "q=2", asForm+"; charset*=utf-8''ibm037"), refused},
		{post("/", "q=2&_charset_=utf-16", asForm), refused},
		{post("/", "q=2", asForm+", application/json"), refused},
		{post("/", "q=2", asForm, "Content_Type: application/json"), refused},
		{post("/", "q=2", asForm, "Content-Encoding: gzip"), refused},
		{post("/", "q=2", "Content-Type: text/plain"), refused},
		{post("/", "q=2"), refused},
		{"GET" + strings.TrimPrefix(post("/", "q=2", asForm), "POST"), refused},
	})
}

func TestMultipartSource(t *testing.T) {
	const disposition = "Content-Disposition: form-data; "
	good := part("q", "2")
	for body, want := range map[string]string{
		multipartOf(part("a", ""), good, disposition+`name="f"; filename="name;1.png"`+"\r\nContent-Type: image/png\r\n\r\n\x00\r\n"):  "2",
		multipartOf(part("q", "2", "Content-Type: text/plain; charset=UTF-8", "Content-Transfer-Encoding: 8bit", "Content-Length: 1")): "2",
		multipartOf(disposition + "name=q\r\n\r\n2"): "2",
		multipartOf(part("a", "q=2")):                none,
		"--B--\r\n":                                  none,
		multipartOf(good, good):                      "2",
		multipartOf(good, part("q", "3")):            refused,
		multipartOf(part("Q", "2")):                  refused,
		multipartOf(part("%71", "2")):                refused,
		multipartOf(part(`\q`, "2")):                 refused,
		multipartOf(part("=?utf-8?Q?q?=", "2")):      refused,
		multipartOf(part("q", "=32", "Content-Transfer-Encoding: quoted-printable")): refused,
		multipartOf(part("q", "2", "Content-Type: text/plain; charset=utf-16")):      refused,
		multipartOf(part("q", "21", "Content-Length: 1")):                            refused,
		multipartOf(part("a", "2", disposition+`name="q"`)):                          refused,
		multipartOf(part("a", "2", ` ; name="q"`)):                                   refused,
		multipartOf(disposition + "name*=utf-8''q\r\n\r\n2"):                         refused,
		multipartOf(disposition + "name='q'\r\n\r\n2"):                               refused,
		multipartOf(disposition + "name=a; name=q\r\n\r\n2"):                         refused,
		multipartOf(disposition + "name=a; filename=b; name*=utf-8''q\r\n\r\n2"):     refused,
		multipartOf(disposition + "name=q; filename=b\r\n\r\n2"):                     refused,
		multipartOf(part("a", "\n--B\n"+good)):                                       refused,
		multipartOf(part("a", "1")) + multipartOf(good):                              refused,
		"preamble\r\n" + multipartOf(good):                                           refused,
		strings.TrimSuffix(multipartOf(good), "--\r\n"):                              refused,
	} {
		checkReads(t, "form:q", []readCase{{post("/", body, asMultipart), want}})
	}
	checkReads(t, "form:q", []readCase{
		{post("/", multipartOf(good), `Content-Type: Multipart/Form-Data; charset=utf-8; boundary="B"`), "2"},
		{post("/", multipartOf(good), asMultipart+"; boundary=C"), refused},
		{post("/", multipartOf(good), "Content-Type: multipart/form-data; xboundary=C; boundary=B"), refused},
		{post("/", multipartOf(good), "Content-Type: multipart/mixed; boundary=B"), refused},
	})
}

func TestJSONSource(t *testing.T) {
	for path, cases := range map[string]map[string]string{
		"sku": {
			`{"sku":1001}`: "1001", ` { "sku" : "1001" } `: "1001", `{"sku":12345678901234567890123}`: "12345678901234567890123",
			`{"\u0073ku":"\u00e9\/\ud83d\ude00"}`: "é/😀", `{"a":{"sku":1,"sku":2},"b":1,"b":2,"sku":3}`: "3",
			``: none, `{}`: none, `{"sku":null}`: none, `{"sku":""}`: none,
			`{"sku":1,"sku":1}`: "1", `{"sku":1,"\u0073ku":2}`: refused, `{"sku":1,"SKU":2}`: refused, `{"sku":null,"sku":2}`: refused,
			`{"Sku":2}`: refused, `{"ſku":2}`: refused, `{"s\u212au":2}`: refused, `{"sku\u0000x":2}`: refused, `{"sku\ud800":2}`: refused,
			`{"sku":[1]}`: refused, `{"sku":{}}`: refused, `[{"sku":1}]`: refused, `"sku"`: refused,
			`{"sku":1}{"sku":2}`: refused, `{"sku":1}x`: refused, `{"sku":1,}`: refused, `{"sku":01}`: refused, `{"sku":1`: refused,
			"\ufeff{\"sku\":1}": refused, "{\"a\":\"\xbf\",\"sku\":1}": refused, `{sku:1}`: refused,
			`{"sku":1,"a":` + strings.Repeat("[", 63) + strings.Repeat("]", 63) + `}`: "1",
			`{"sku":1,"a":` + strings.Repeat("[", 64) + strings.Repeat("]", 64) + `}`: refused,
			`{"sku":1,"a":[` + strings.Repeat("0,", 50_000) + `0]}`:                   refused,
		},
		"a.1.b": {
			`{"a":[{"b":[1]},{"b":2}]}`: "2", `{"a":{"1":{"b":2}}}`: "2", `{"a":[{"b":1}]}`: none, `{"a":null}`: none,
			`{"a":[0,{"b":2}],"A":[]}`: refused, `{"a":[{"b":2}],"a":[{"b":2}]}`: refused, `{"a":"[0,{}]"}`: refused,
		},
	} {
		for body, want := range cases {
			checkReads(t, "json:"+path, []readCase{{post("/", body, asJSON), want}})
		}
	}
	checkReads(t, "json:sku", []readCase{
		{post("/", `{"sku":1}`), "1"},
		{post("/", `{"sku":1,"note":"50% off; a&b"}`, asForm), "1"},
		{post("/", `{"sku":1}`, "Content-Type: application/vnd.api+json"), "1"},
		{post("/", `a=1`, asForm), refused},
		{post("/", `{"sku":1}`, asJSON+"; charset=utf-7"), refused},
		{post("/", `{"sku":1}`, asJSON, "Content-Encoding: br"), refused},
	})
}

func TestQueryAndBodyMustAgree(t *testing.T) {
	for _, c := range []struct {
		source, contentType string
		body                func(name, value string) string
	}{
		{"form:q", asForm, func(name, value string) string { return name + "=" + value }},
		{"form:q", asMultipart, func(name, value string) string { return multipartOf(part(name, value)) }},
		{"json:q", asJSON, func(name, value string) string { return `{"` + name + `":` + value + `}` }},
	} {
		with := func(query, name, value string) string { return post("/?"+query, c.body(name, value), c.contentType) }
		inQuery, inBody := with("q=9", "other", "1"), with("", "q", "9")
		both := []readCase{{with("q=1", "q", "1"), "1"}, {with("q=9", "q", "1"), refused}, {with("q=", "q", "1"), refused}, {with("Q=9", "q", "1"), refused}}
		checkReads(t, c.source, append(both, readCase{inQuery, refused}))
		checkReads(t, "query:q", append(both, readCase{inBody, refused}))
		checkReads(t, `{from: "`+c.source+`", default: 1}`, []readCase{{inQuery, refused}})
		checkReads(t, `[{from: "`+c.source+`", default: 1}, "query:q"]`, []readCase{{inQuery, refused}})
		for _, list := range []string{`["form:q", "json:q", "query:q"]`, `["query:q", "json:q", "form:q"]`} {
			checkReads(t, list, append(both, readCase{inQuery, "9"}, readCase{inBody, "9"}))
		}
	}
	checkReads(t, "json:order.sku", []readCase{
		{post("/?order[sku]=1&sku=2", `{"order":{"sku":1}}`, asJSON), "1"},
		{post("/?order[sku]=2", `{"order":{"sku":1}}`, asJSON), refused},
		{post("/?order.sku=2", `{"order":{"sku":1}}`, asJSON), refused},
	})
	checkReads(t, "query:order[sku]", []readCase{{post("/?order[sku]=2", `{"order":{"sku":1}}`, asJSON), refused}})
	checkReads(t, `["json:q", "form:q"]`, []readCase{
		{post("/", `{"q":1,"a":"&q=9&"}`, asForm), refused},
		{post("/", `{"q":9}&q=1`, asForm), refused},
	})
}

func TestAQuerySourceLeavesAnUploadStreaming(t *testing.T) {
	r := parse(t, post("/?key=k", strings.Repeat("x", 2<<20), "Content-Type: image/png"))
	if got := read(NewSource(sources(t, "query:key")), r); got != "k" || !r.HTTP.Request.IsBodyStream() {
		t.Errorf("got %q; still a stream: %v", got, r.HTTP.Request.IsBodyStream())
	}
}

func TestValuesListsEveryReading(t *testing.T) {
	session := sources(t, `{from: "cookie:s", pattern: "^[a-z]$"}`)
	for _, source := range []*Source{NewSource(session), NewSource(sources(t, "buyer"))} {
		for cookie, want := range map[string]string{
			"s=a": "a", "s=a; s=a": "a", "s=b; s=a; S=b": "a b", "t=a": none,
			"s=a; s=1": refused, "s=a; t=1, s=b": refused, "s=a; s=b; s=c; s=d; s=e": refused,
		} {
			r := parse(t, get("/", "Cookie: "+cookie))
			r.SetBuyer(NewSource(session))
			values, refused := source.Values(r)
			if got := outcome(append([]byte(nil), bytes.Join(values, []byte(" "))...), refused); got != want {
				t.Errorf("%s of %q: got %q, want %q", source.label, cookie, got, want)
			}
		}
	}
}

func TestLongForm(t *testing.T) {
	checkReads(t, `{from: "query:a", strip: "-", pattern: "^id(\\w*)$", lower: true, absent: [guest], default: Nobody}`, []readCase{
		{get("/?a=i-dA-B"), "ab"},
		{get("/?a=idGUEST"), "Nobody"},
		{get("/?a=id"), "Nobody"},
		{get("/"), "Nobody"},
		{get("/?a=other"), refused},
		{get("/?a=--"), refused},
	})
	checkReads(t, `{from: "query:a", pattern: "[0-9]+"}`, []readCase{{get("/?a=x12y"), "12"}})
	checkReads(t, `[{from: "header:X-A", absent: ["0"]}, "cookie:a", ip]`, []readCase{
		{get("/", "X-A: 1", "Cookie: a=2"), "1"},
		{get("/", "X-A: 0", "Cookie: a=2"), "2"},
		{get("/"), "192.0.2.1"},
		{get("/", "X-A: 1", "X-A: 2", "Cookie: a=2"), refused},
	})
}
