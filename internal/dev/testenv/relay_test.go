package testenv

import (
	"io"
	"net"
	"testing"
	"time"
)

// A fault sets a trap on every gateway's relay, and heals them all when the first one springs. Another gateway may
// then be waiting for its own reply. If that reply stalled the relay, nothing would heal it again.
func TestHealDisarmsATrapThatWaitsForItsReply(t *testing.T) {
	for name, arm := range map[string]func(*Relay, string) <-chan struct{}{
		"stall": (*Relay).StallAtNextReplyTo, "lose": (*Relay).LoseNextReplyTo,
	} {
		t.Run(name, func(t *testing.T) {
			check := func(err error) {
				t.Helper()
				if err != nil {
					t.Fatal(err)
				}
			}
			listener, err := net.Listen("tcp", FreeAddr(t))
			check(err)
			defer listener.Close()
			relay := NewRelay(t, listener.Addr().String())
			client, err := net.Dial("tcp", relay.Addr())
			check(err)
			defer client.Close()
			server, err := listener.Accept()
			check(err)
			defer server.Close()
			passes := func(from, to net.Conn, text string) {
				t.Helper()
				_, err := io.WriteString(from, text)
				check(err)
				check(to.SetReadDeadline(time.Now().Add(waitLimit)))
				_, err = io.ReadFull(to, make([]byte, len(text)))
				check(err)
			}

			arm(relay, "commit")
			passes(client, server, "COMMIT")
			relay.Heal()
			passes(server, client, "done")
		})
	}
}
