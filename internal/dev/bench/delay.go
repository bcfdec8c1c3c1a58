package main

import (
	"io"
	"net"
	"strconv"
	"time"
)

// startDelay relays to a loopback port, and holds each reply back for a round trip's time, as a network would:
// replies that follow each other are delayed together, not in turn. It ends when its listener is closed.
func startDelay(to string, roundTrip time.Duration) (listener net.Listener, port string, err error) {
	if listener, err = net.Listen("tcp", "127.0.0.1:0"); err != nil {
		return nil, "", err
	}
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go relayLate(client, to, roundTrip)
		}
	}()
	return listener, strconv.Itoa(listener.Addr().(*net.TCPAddr).Port), nil
}

func relayLate(client net.Conn, to string, delay time.Duration) {
	defer client.Close()
	server, err := net.DialTimeout("tcp", "127.0.0.1:"+to, patience)
	if err != nil {
		return
	}
	go func() {
		_, _ = io.Copy(server, client) // however it ends, the link is over
		_ = server.Close()
	}()
	type packet struct {
		data []byte
		due  time.Time
	}
	wire := make(chan packet, 1024)
	go func() {
		defer close(wire)
		for buffer := make([]byte, 64<<10); ; {
			n, err := server.Read(buffer)
			if err != nil {
				return
			}
			wire <- packet{append([]byte(nil), buffer[:n]...), time.Now().Add(delay)}
		}
	}()
	for p := range wire {
		time.Sleep(time.Until(p.due))
		_, _ = client.Write(p.data) // a client that has gone ends the copy above
	}
}
