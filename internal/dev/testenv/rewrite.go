package testenv

import (
	"io"
	"net"
	"testing"
)

// Rewrite relays to a real server, so that it can stand in for a version that is not installed. What a client sends
// goes through edit, one read at a time. If edit returns nil, the client is cut off. It returns the address to dial.
func Rewrite(t testing.TB, target string, edit func([]byte) []byte) string {
	t.Helper()
	listener, err := net.Listen("tcp", FreeAddr(t))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = listener.Close() })
	relay := func(client net.Conn) {
		defer func() { _ = client.Close() }()
		server, err := net.Dial("tcp", target)
		if err != nil {
			return
		}
		defer func() { _ = server.Close() }()
		go func() {
			_, _ = io.Copy(client, server)
			_ = client.Close()
		}()
		buffer := make([]byte, 64<<10)
		for {
			n, err := client.Read(buffer)
			if err != nil {
				return
			}
			data := edit(buffer[:n])
			if data == nil {
				return
			}
			_, _ = server.Write(data)
		}
	}
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			go relay(client)
		}
	}()
	return listener.Addr().String()
}
