package eventloop

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"net"
	"os"
	"sync"
	"testing"
	"time"

	"go.uber.org/goleak"
)

// TestMain also shows that a loop and its workers end with the last of the listener and its connections.
func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// eachListener runs a test with the event loop and without. connect gives the two ends of a new connection.
func eachListener(t *testing.T, address string, test func(t *testing.T, connect func() (*net.TCPConn, Conn))) {
	for name, wrap := range map[string]func(*net.TCPListener) (Listener, error){
		"loop":     New,
		"portable": func(tcp *net.TCPListener) (Listener, error) { return Portable(tcp), nil },
	} {
		t.Run(name, func(t *testing.T) {
			tcp, err := net.Listen("tcp", address)
			if err != nil {
				t.Skipf("this machine cannot listen on %s: %v", address, err)
			}
			listener, err := wrap(tcp.(*net.TCPListener))
			if err != nil {
				t.Fatal(err)
			}
			test(t, func() (*net.TCPConn, Conn) {
				client, err := net.Dial("tcp", listener.Addr().String())
				if err != nil {
					t.Fatal(err)
				}
				t.Cleanup(func() { client.Close() })
				server, err := listener.Accept()
				if err != nil {
					t.Fatal(err)
				}
				t.Cleanup(func() { server.Close() })
				_ = client.SetDeadline(time.Now().Add(time.Minute))
				return client.(*net.TCPConn), server
			})
			listener.Close()
			if _, err := listener.Accept(); !errors.Is(err, net.ErrClosed) {
				t.Errorf("a closed listener gives %v", err)
			}
		})
	}
}

// echoer reads once each time that it is ready, so every byte depends on the next wake-up.
type echoer struct {
	Conn
	buffer [64]byte
}

func (e *echoer) Ready() {
	n, err := e.ReadNow(e.buffer[:])
	if err == nil {
		_, err = e.Write(e.buffer[:n])
	}
	if err != nil && !errors.Is(err, ErrWouldWait) || e.Park(e) != nil {
		e.Close()
	}
}

func TestAParkedConnectionMissesNeitherBytesNorTheEnd(t *testing.T) {
	eachListener(t, "127.0.0.1:0", func(t *testing.T, connect func() (*net.TCPConn, Conn)) {
		var clients sync.WaitGroup
		for seed := range uint64(32) {
			client, server := connect()
			(&echoer{Conn: server}).Ready()
			clients.Go(func() {
				random := rand.New(rand.NewPCG(seed, 0))
				for round := range 100 {
					sent := bytes.Repeat([]byte{byte(round)}, 32*(1+random.IntN(5))) // some fill the buffer exactly
					_, _ = client.Write(sent)                                        // the read shows a failure
					if round == 99 {
						_ = client.CloseWrite() // often in one event with the bytes
					}
					got := make([]byte, len(sent))
					if _, err := io.ReadFull(client, got); err != nil || !bytes.Equal(got, sent) {
						t.Errorf("round %d: got %v, %v", round, got, err)
						return
					}
				}
				if _, err := client.Read(make([]byte, 1)); !errors.Is(err, io.EOF) {
					t.Errorf("the end went unnoticed: %v", err)
				}
			})
		}
		clients.Wait()
	})
}

func TestReadsAndWritesWaitForThePeer(t *testing.T) {
	eachListener(t, "127.0.0.1:0", func(t *testing.T, connect func() (*net.TCPConn, Conn)) {
		client, server := connect()
		go func() { _, _ = io.Copy(client, client); client.Close() }()
		sent := bytes.Repeat([]byte("0123456"), 2<<20) // more than the sockets can hold
		go func() { _, _ = server.Write(sent); _ = server.CloseWrite() }()
		if got, err := io.ReadAll(server); err != nil || !bytes.Equal(got, sent) {
			t.Errorf("got %d of %d bytes, %v", len(got), len(sent), err)
		}
	})
}

func TestADeadlineOrACloseEndsAWait(t *testing.T) {
	eachListener(t, "127.0.0.1:0", func(t *testing.T, connect func() (*net.TCPConn, Conn)) {
		for want, interrupt := range map[error]func(Conn) error{
			os.ErrDeadlineExceeded: func(c Conn) error { return c.SetDeadline(time.Now().Add(time.Millisecond)) },
			net.ErrClosed:          Conn.Close,
		} {
			_, server := connect()
			ended := make(chan error)
			go func() { _, err := server.Read(make([]byte, 1)); ended <- err }()
			go func() { _, err := server.Write(make([]byte, 32<<20)); ended <- err }()
			time.Sleep(20 * time.Millisecond) // usually both are then waiting
			if err := interrupt(server); err != nil {
				t.Fatal(err)
			}
			if first, second := <-ended, <-ended; !errors.Is(first, want) || !errors.Is(second, want) {
				t.Errorf("got %v and %v, want %v", first, second, want)
			}
		}
	})
}

func TestAConnectionKnowsItsPeer(t *testing.T) {
	for _, address := range []string{"127.0.0.1:0", "[::1]:0"} {
		eachListener(t, address, func(t *testing.T, connect func() (*net.TCPConn, Conn)) {
			if client, server := connect(); server.RemoteAddr().String() != client.LocalAddr().String() {
				t.Errorf("got %v, want %v", server.RemoteAddr(), client.LocalAddr())
			}
		})
	}
}
