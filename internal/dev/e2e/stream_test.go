package e2e

import (
	"bufio"
	"fmt"
	"io"
	"net/http"
	"testing"
	"time"
)

// pour writes size bytes, a megabyte at a time.
func pour(w io.Writer, size int) error {
	block := make([]byte, 1<<20)
	for range size / len(block) {
		if _, err := w.Write(block); err != nil {
			return err
		}
	}
	return nil
}

func TestAGigabyteDownloadIsNotHeldInMemory(t *testing.T) {
	t.Parallel()
	const size = 1 << 30
	g := startGateway(t, passEverything, upstreamAt(serve(t, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Length", fmt.Sprint(size))
		_ = pour(w, size) // the client counts what arrives
	})))
	conn := g.connect()
	response, err := conn.open(get("/film"))
	must(t, err)
	defer response.Body.Close()
	must(t, conn.SetDeadline(time.Now().Add(10*waitLimit)))
	n, err := io.Copy(io.Discard, response.Body)
	must(t, err)
	equal(t, "bytes", n, size)
	if peak := g.peakMegabytes(); peak > 256 {
		t.Errorf("the gateway grew to %d MB", peak)
	}
}

func TestAnUploadFlowsBeforeItEndsAndPastTheBodyLimit(t *testing.T) {
	t.Parallel()
	const half = 8 << 20
	flowing := make(chan struct{})
	g := startGateway(t, passEverything, upstreamAt(serve(t, func(w http.ResponseWriter, r *http.Request) {
		first, _ := io.CopyN(io.Discard, r.Body, half/2)
		close(flowing)
		rest, _ := io.Copy(io.Discard, r.Body)
		fmt.Fprint(w, first+rest)
	})))
	conn := g.connect()
	fmt.Fprintf(conn, "PUT /file HTTP/1.1\r\nHost: shop.example\r\nContent-Length: %d\r\n\r\n", 2*half)
	must(t, pour(conn, half))
	select {
	case <-flowing:
	case <-time.After(waitLimit):
		t.Fatal("the shop got nothing of an unfinished upload")
	}
	must(t, pour(conn, half))

	response, err := http.ReadResponse(conn.reader, nil)
	must(t, err)
	defer response.Body.Close()
	received, err := io.ReadAll(response.Body)
	must(t, err)
	equal(t, "bytes at the shop", string(received), fmt.Sprint(2*half))
}

func TestEventsArriveOneByOneAndOutlastTheTimeout(t *testing.T) {
	t.Parallel()
	events := make(chan string, 1)
	defer close(events)
	g := startGateway(t, passEverything, upstreamAt(serve(t, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/event-stream")
		for event := range events {
			fmt.Fprint(w, event)
			_ = http.NewResponseController(w).Flush() // the client checks what arrives
		}
	}), "timeout: 2s"))

	events <- "data: first\n"
	conn := g.connect()
	response, err := conn.open(get("/events"))
	must(t, err)
	defer response.Body.Close()
	defer conn.Close() // first, or closing the body would wait for the stream to end
	stream := bufio.NewReader(response.Body)
	readsLine(t, stream, "data: first\n")

	time.Sleep(2500 * time.Millisecond) // the silence is the input
	events <- "data: second\n"
	readsLine(t, stream, "data: second\n")
}

func TestAWebSocketPassesBothWays(t *testing.T) {
	t.Parallel()
	g := startGateway(t, passEverything, upstreamAt(serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Upgrade") != "websocket" {
			http.Error(w, "no upgrade", http.StatusBadRequest)
			return
		}
		conn, buffered, err := http.NewResponseController(w).Hijack()
		if err != nil {
			return
		}
		defer conn.Close()
		fmt.Fprint(conn, "HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n\r\nhello\n")
		_, _ = io.Copy(conn, buffered) // echoes until either side leaves
	})))

	conn := g.connect()
	response, err := conn.open(get("/live").with("Connection", "Upgrade").with("Upgrade", "websocket").
		with("Sec-WebSocket-Version", "13").with("Sec-WebSocket-Key", "dGhlIHNhbXBsZSBub25jZQ=="))
	must(t, err)
	defer response.Body.Close()
	equal(t, "the status", response.StatusCode, 101)
	readsLine(t, conn.reader, "hello\n")
	for _, message := range []string{"one\n", "two\n"} {
		fmt.Fprint(conn, message)
		readsLine(t, conn.reader, message)
	}
	g.terminate() // an open socket must not keep the gateway up
}

func readsLine(t *testing.T, r *bufio.Reader, want string) {
	t.Helper()
	got, err := r.ReadString('\n')
	must(t, err)
	equal(t, "the next line", got, want)
}
