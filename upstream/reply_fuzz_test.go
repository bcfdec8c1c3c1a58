package upstream

import (
	"bufio"
	"io"
	"net/http"
	"strings"
	"testing"
)

// FuzzReply compares our parser of replies with net/http's. If both accept a reply, they must agree on its status, its
// body and where it ends. Otherwise the next buyer on that connection would get a piece of this reply.
func FuzzReply(f *testing.F) {
	const ok = "HTTP/1.1 200 OK|"
	for _, seed := range []string{
		ok + "Content-Length: 2|Keep-Alive: timeout=5||okHTTP/1.1",
		ok + "Transfer-Encoding: chunked||1;a=b|o|1|k|0|X-Sum: 1||rest",
		ok + "Content-Length: 1|Transfer-Encoding: chunked||2|ok|0||",
		ok + "Connection: close, X-Hop|X-Hop: a| b||until the end",
		ok + "Content-Length: 3||ok",
		"HTTP/1.1 103 Early Hints|Link: a||HTTP/1.1 304 Not Modified|Content-Length: 9||",
		"HTTP/1.0 402 No|Connection: keep-alive|Content-Length: 2||no",
	} {
		f.Add(crlf(seed), false)
		f.Add(crlf(seed), true)
	}
	f.Fuzz(func(t *testing.T, wire string, isHead bool) {
		x := newExchange(nil)
		x.conn, x.isHead = &conn{in: bufio.NewReaderSize(strings.NewReader(wire), 32<<10)}, isHead
		if x.readHead() != nil || x.readBody(len(wire)) != nil {
			return
		}
		if !x.body.done {
			t.Fatalf("%q: the body is longer than the reply", wire)
		}
		status, body, rest, err := goReadsReply(wire, isHead)
		if err != nil {
			return
		}
		ourRest, _ := io.ReadAll(x.conn.in)
		if x.head.StatusCode() != status || string(x.out) != body || !x.head.ConnectionClose() && string(ourRest) != rest {
			t.Errorf("%q: we read %d %q before %q, and net/http %d %q before %q", wire, x.head.StatusCode(), x.out, ourRest, status, body, rest)
		}
	})
}

func goReadsReply(wire string, isHead bool) (status int, body, rest string, err error) {
	in, asked := bufio.NewReader(strings.NewReader(wire)), &http.Request{Method: http.MethodGet}
	if isHead {
		asked.Method = http.MethodHead
	}
	for status < http.StatusOK {
		reply, err := http.ReadResponse(in, asked)
		if err != nil {
			return 0, "", "", err
		}
		text, err := io.ReadAll(reply.Body)
		if _ = reply.Body.Close(); err != nil {
			return 0, "", "", err
		}
		status, body = reply.StatusCode, string(text)
	}
	after, err := io.ReadAll(in)
	return status, body, string(after), err
}
