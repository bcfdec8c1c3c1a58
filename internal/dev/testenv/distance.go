package testenv

import (
	"context"
	"net"
	"sync"
	"testing"
	"time"
)

// Distant returns an address that leads to the targets over a link with the given round trip. Connections go to each
// target in turn, as from a load balancer.
func Distant(t testing.TB, roundTrip time.Duration, targets ...string) string {
	t.Helper()
	listener, err := net.Listen("tcp", FreeAddr(t))
	if err != nil {
		t.Fatal(err)
	}
	var workers sync.WaitGroup
	workers.Go(func() {
		for n := 0; ; n++ {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			server, err := net.DialTimeout("tcp", targets[n%len(targets)], waitLimit)
			if err != nil {
				_ = client.Close()
				continue
			}
			context.AfterFunc(t.Context(), func() { _, _ = client.Close(), server.Close() })
			workers.Go(func() { delay(client, server, roundTrip/2) })
			workers.Go(func() { delay(server, client, roundTrip/2) })
		}
	})
	t.Cleanup(func() {
		_ = listener.Close()
		workers.Wait()
	})
	return listener.Addr().String()
}

// delay copies one direction, and its end, late.
func delay(from, to net.Conn, by time.Duration) {
	type packet struct {
		data []byte
		due  time.Time
	}
	packets := make(chan packet, 256)
	go func() {
		defer close(packets)
		for err := error(nil); err == nil; {
			data, n := make([]byte, 16<<10), 0
			n, err = from.Read(data)
			packets <- packet{data[:n], time.Now().Add(by)}
		}
	}()
	for p := range packets {
		time.Sleep(time.Until(p.due))
		_, _ = to.Write(p.data) // if it fails, the other direction ends and closes from
	}
	_ = to.Close()
}
