package upstream

import (
	"io"
	"testing"
	"time"
)

// roundTripper returns a function that sends one small request through a pool, itself allocating nothing.
func roundTripper(t testing.TB, text string) func() {
	s := newShop(t)
	client := before(t, s).dial().say(text)
	p, _ := s.next()
	_ = client.SetDeadline(time.Time{})
	_ = p.SetDeadline(time.Time{})
	go func() {
		in, out := make([]byte, 4096), []byte(fine)
		for err := error(nil); err == nil; _, err = p.Read(in) {
			_, _ = p.Write(out)
		}
	}()
	hears(t, client, fine)
	sent, reply := []byte(text), make([]byte, len(fine))
	return func() {
		_, _ = client.Write(sent)
		if _, err := io.ReadFull(client, reply); err != nil || string(reply) != fine {
			t.Fatalf("got %q, %v", reply, err)
		}
	}
}

// smallGet has no body, for which fasthttp's server would make an allocation of its own.
const smallGet = "GET /cart HTTP/1.1\r\nHost: shop\r\nUser-Agent: test\r\nAccept: */*\r\nCookie: a=1\r\n\r\n"

func TestASmallRequestAllocatesNothing(t *testing.T) {
	trip := roundTripper(t, smallGet)
	// Take the best single run, since the race detector makes sync.Pool drop items at random.
	least := testing.AllocsPerRun(1, trip)
	for range 200 {
		least = min(least, testing.AllocsPerRun(1, trip))
	}
	same(t, least, 0)
}

// BenchmarkForward times the client and the shop too.
func BenchmarkForward(b *testing.B) {
	trip := roundTripper(b, smallGet)
	b.ReportAllocs()
	for b.Loop() {
		trip()
	}
}
