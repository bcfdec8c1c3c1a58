package shopreply

import (
	"bytes"
	"testing"
	"unicode/utf8"

	"github.com/valyala/fasthttp"

	"github.com/stockgate/stockgate/internal/config"
	"github.com/stockgate/stockgate/internal/request"
)

func source(t *testing.T, yaml string) *request.Source {
	t.Helper()
	if yaml == "" {
		return nil
	}
	parsed, err := config.ParseSources(yaml)
	if err != nil {
		t.Fatal(err)
	}
	return request.NewSource(parsed)
}

func TestReadID(t *testing.T) {
	const order = `{"data":{"id":12345678901234567890,"ID":"other"}}`
	gzipped := string(fasthttp.AppendGzipBytes(nil, []byte(order)))
	for _, c := range []struct{ source, encoding, body, want string }{
		{"json:data.id", "", order, "12345678901234567890"},
		{"json:data.id", "identity", "\ufeff" + order, "12345678901234567890"},
		{"json:data.id", "gzip", gzipped, "12345678901234567890"},
		{"json:data.id", "br", string(fasthttp.AppendBrotliBytes(nil, []byte(order))), "12345678901234567890"},
		{"json:data.id", "gzip", gzipped[:20], ""},
		{"json:data.id", "none", order, "12345678901234567890"},
		{"json:data.id", "UTF-8", order, "12345678901234567890"},
		{"json:data.id", "X-Gzip", gzipped, "12345678901234567890"},
		{"json:data.id", "identity, gzip,", gzipped, "12345678901234567890"},
		{"json:data.id", "gzip", gzipped + "\n", "12345678901234567890"},
		{"json:data.id", "gzip", gzipped + gzipped[:20], ""},
		{"json:data.id", "deflate", gzipped[10 : len(gzipped)-8], "12345678901234567890"}, // without zlib's wrapper
		{"json:data.id", "", "\ufeff\ufeff" + order, "12345678901234567890"},
		{"json:id", "", "{\"msg\":\"\xb3\xc9\xb9\xa6\",\"id\":7}", "7"},
		{"json:data.id", "", "Warning: " + order, ""},
		{"json:data", "", order, ""},
		{"json:id", "", `{"id":1,"id":2}`, ""},
		{"json:id", "", `{"id":"a\u0000"}`, ""},
		{`["json:id", {from: "header:Location", pattern: "/orders/(.+)"}]`, "", "", "42"},
		{`{from: "header:Location", pattern: "/carts/(.+)"}`, "", "", ""},
		{"", "", order, ""},
	} {
		var response fasthttp.Response
		response.Header.Set("Location", "/orders/42")
		response.Header.SetContentEncoding(c.encoding)
		response.SetBodyString(c.body)
		got, ok := New(&response).ReadID(source(t, c.source))
		if string(got) != c.want || ok != (c.want != "") || string(response.Body()) != c.body {
			t.Errorf("%s of %q: got %q, %v and left %q; want %q", c.source, c.body, got, ok, response.Body(), c.want)
		}
	}
}

func TestADecompressedReplyIsBounded(t *testing.T) {
	var response fasthttp.Response
	response.Header.SetContentEncoding("gzip")
	response.SetBody(fasthttp.AppendGzipBytesLevel(nil, bytes.Repeat([]byte(" "), maxReplySize+1), fasthttp.CompressBestSpeed))
	if body, err := New(&response).Body(); err == nil || body != nil {
		t.Errorf("got %d bytes and error %v", len(body), err)
	}
}

func TestAReplyInAnUnknownCompressionIsNotText(t *testing.T) {
	var response fasthttp.Response
	response.Header.SetContentEncoding("compress")
	response.SetBodyString("\x1f\x9d\x90\x54\xd0\x84\x01")
	if body, err := New(&response).Body(); err == nil {
		t.Errorf("got %q, want an error", body)
	}
}

func TestAnOrderIDIsReadInTheCharsetOfItsReply(t *testing.T) {
	for body, want := range map[string]string{
		"{\"id\":\"\xb5\xa5-7\"}":          "单-7",
		"{\"name\":\"\xd5\x5c\",\"id\":7}": "7",  // the second byte of this character is a backslash
		"{\"id\":\"\xd7\xb4\xcc\xac\"}":    "状态", // also valid as UTF-8
	} {
		var response fasthttp.Response
		response.Header.SetContentType("application/json;charset=GBK")
		response.SetBodyString(body)
		if got, _ := New(&response).ReadID(source(t, "json:id")); string(got) != want {
			t.Errorf("%q: got %q, want %q", body, got, want)
		}
	}
}

// FuzzReplyText checks that any reply gives bounded text, which is UTF-8 unless it is marked as garbled.
func FuzzReplyText(f *testing.F) {
	f.Add("x-gzip, none", "text/html; charset=gbk", fasthttp.AppendGzipBytes(nil, []byte("\xb3\xc9")))
	f.Add("deflate", "", []byte("\x03\x00"))
	f.Add("", "", []byte("<meta charset=big5>\xa6\xa8"))
	f.Fuzz(func(t *testing.T, codings, contentType string, body []byte) {
		const limit = 1 << 10
		var response fasthttp.Response
		response.Header.SetContentEncoding(codings)
		response.Header.SetContentType(contentType)
		response.SetBody(body)
		text, _ := NewUpTo(&response, limit).Text()
		if len(text.Bytes) > 3*max(limit, len(body)) || !text.Garbled && !utf8.Valid(text.Bytes) {
			t.Errorf("got %q", text.Bytes)
		}
	})
}
