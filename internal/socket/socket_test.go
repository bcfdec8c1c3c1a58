package socket

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"net"
	"os"
	"syscall"
	"testing"
	"time"
)

// pair gives both ends of a loopback connection. A test that hangs on them fails within a minute.
func pair(t *testing.T) (near net.Conn, far *net.TCPConn) {
	t.Helper()
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	dialed, err := net.Dial("tcp", listener.Addr().String())
	if err != nil {
		t.Fatal(err)
	}
	if far, err = listener.AcceptTCP(); err != nil {
		t.Fatal(err)
	}
	for _, c := range []net.Conn{dialed, far} {
		_ = c.SetDeadline(time.Now().Add(time.Minute))
		t.Cleanup(func() { _ = c.Close() })
	}
	return Lean(dialed), far
}

func TestALargeTransferGoesBothWaysAtOnce(t *testing.T) {
	near, far := pair(t)
	sent := make([]byte, 16<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(sent)
	go func() {
		_, _ = io.Copy(far, far)
		_ = far.Close()
	}()
	wrote := make(chan error, 1)
	go func() {
		_, err := near.Write(sent)
		wrote <- errors.Join(err, near.(interface{ CloseWrite() error }).CloseWrite())
	}()
	got, err := io.ReadAll(near)
	if err = errors.Join(err, <-wrote); err != nil || !bytes.Equal(got, sent) {
		t.Fatalf("%d of %d bytes came back, or not the same: %v", len(got), len(sent), err)
	}
}

// This count decides whether an order may have reached the shop.
func TestAWriteThatTimesOutCountsTheBytesSent(t *testing.T) {
	near, far := pair(t)
	written, piece := 0, make([]byte, 16<<20)
	for written == 0 {
		_ = near.SetWriteDeadline(time.Now().Add(50 * time.Millisecond))
		n, err := near.Write(piece)
		if written += n; !errors.Is(err, os.ErrDeadlineExceeded) {
			t.Fatalf("got %v; want a timeout", err)
		}
	}
	if n, err := near.Write(piece); n != 0 || !errors.Is(err, os.ErrDeadlineExceeded) {
		t.Fatalf("past the deadline, got %d, %v", n, err)
	}
	_ = near.Close()
	if arrived, err := io.Copy(io.Discard, far); err != nil || arrived != int64(written) {
		t.Fatalf("%d bytes arrived, %v; the write counted %d", arrived, err, written)
	}
}

func TestErrorsAreThoseOfPackageNet(t *testing.T) {
	for want, cause := range map[error]func(near net.Conn, far *net.TCPConn){
		io.EOF:                 func(_ net.Conn, far *net.TCPConn) { _ = far.Close() },
		net.ErrClosed:          func(near net.Conn, _ *net.TCPConn) { _ = near.Close() },
		os.ErrDeadlineExceeded: func(near net.Conn, _ *net.TCPConn) { _ = near.SetReadDeadline(time.Now()) },
		syscall.ECONNRESET:     func(_ net.Conn, far *net.TCPConn) { _, _ = far.SetLinger(0), far.Close() },
	} {
		near, far := pair(t)
		go cause(near, far)
		n, err := near.Read(make([]byte, 1))
		_, isOp := errors.AsType[*net.OpError](err)
		if n != 0 || !errors.Is(err, want) || isOp == errors.Is(want, io.EOF) {
			t.Errorf("got %d, %#v; want %v", n, err, want)
		}
	}
}

func TestAWriteToAResetConnectionSendsNothing(t *testing.T) {
	near, far := pair(t)
	_, _ = far.SetLinger(0), far.Close()
	_, _ = near.Read(make([]byte, 1)) // waits for the reset
	if n, err := near.Write([]byte("x")); n != 0 || !errors.Is(err, syscall.EPIPE) {
		t.Fatalf("got %d, %v; want a broken pipe", n, err)
	}
}

func TestAnEmptyReadOrWriteSucceeds(t *testing.T) {
	near, _ := pair(t)
	_, readErr := near.Read(nil)
	_, writeErr := near.Write(nil)
	if err := errors.Join(readErr, writeErr); err != nil {
		t.Fatal(err)
	}
}

func TestCallsAllocateNothing(t *testing.T) {
	near, far := pair(t)
	other, one := Lean(far), make([]byte, 1)
	if n := testing.AllocsPerRun(100, func() {
		_, _ = near.Write(one)
		_, _ = other.Read(one)
	}); n > 0 {
		t.Errorf("%v allocations", n)
	}
}

func TestOtherConnectionsAreLeftAlone(t *testing.T) {
	pipe, _ := net.Pipe()
	if Lean(pipe) != pipe {
		t.Error("a pipe was wrapped")
	}
}
