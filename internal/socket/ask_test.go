package socket

import (
	"errors"
	"io"
	"net"
	"os"
	"testing"
	"time"
)

func asker(t *testing.T, c net.Conn) Asker {
	t.Helper()
	a, ok := c.(Asker)
	if !ok {
		t.Skip("this system has only plain writes")
	}
	return a
}

func TestNoReplyIsMissed(t *testing.T) {
	near, far := pair(t)
	a, one := asker(t, near), make([]byte, 1)
	go func() { _, _ = io.Copy(far, struct{ io.Reader }{far}) }()
	for i := range 5000 {
		n, askErr := a.Ask([]byte{byte(i)})
		_, readErr := near.Read(one)
		if err := errors.Join(askErr, readErr); err != nil || n != 1 || one[0] != byte(i) {
			t.Fatalf("request %d: wrote %d, read %v: %v", i, n, one, err)
		}
	}
}

func TestAskWritesNothingIfThePeerSentOrClosedFirst(t *testing.T) {
	for name, act := range map[string]func(*net.TCPConn){
		"bytes": func(far *net.TCPConn) { _, _ = far.Write([]byte("ab")) },
		"close": func(far *net.TCPConn) { _ = far.CloseWrite() },
	} {
		near, far := pair(t)
		act(far)
		_, _ = near.Read(make([]byte, 1)) // waits for it
		if n, err := asker(t, near).Ask([]byte("order")); n != 0 || err == nil {
			t.Errorf("after %s: got %d, %v", name, n, err)
		}
		_ = near.Close()
		if got, _ := io.ReadAll(far); len(got) > 0 {
			t.Errorf("after %s: the peer got %q", name, got)
		}
	}
}

func TestAnUnansweredRequestCountsAsWritten(t *testing.T) {
	near, far := pair(t)
	go func() {
		_, _ = far.Read(make([]byte, 5))
		_ = near.SetReadDeadline(time.Now())
	}()
	if n, err := asker(t, near).Ask([]byte("order")); n != 5 || err != nil {
		t.Fatalf("got %d, %v", n, err)
	}
	if _, err := near.Read(make([]byte, 1)); !errors.Is(err, os.ErrDeadlineExceeded) {
		t.Fatalf("got %v; want a timeout", err)
	}
}

func TestARequestLargerThanTheBuffersIsSentOnce(t *testing.T) {
	near, far := pair(t)
	a, request, arrived := asker(t, near), make([]byte, 16<<20), make(chan int64, 1)
	go func() {
		n, _ := io.CopyN(io.Discard, far, int64(len(request)))
		_ = far.CloseWrite() // the reply, in case Ask is waiting for one
		more, _ := io.Copy(io.Discard, far)
		arrived <- n + more
	}()
	n, err := a.Ask(request)
	_ = near.Close()
	if got := <-arrived; err != nil || n != len(request) || got != int64(n) {
		t.Fatalf("wrote %d, and %d arrived: %v", n, got, err)
	}
}
