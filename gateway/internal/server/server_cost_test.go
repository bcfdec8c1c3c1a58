package server

import (
	"bytes"
	"testing"

	"github.com/stockgate/stockgate/internal/refusal"
	"github.com/stockgate/stockgate/internal/request"
)

func TestRefusingAPostAllocatesNothing(t *testing.T) {
	s := startServer(t, patientLimits(), func(r *request.Request) refusal.Refusal {
		if _, refused := r.Body(); refused.IsSet() {
			return refused
		}
		return soldOut(r)
	})
	c, reply := s.dial(), make([]byte, 4096)
	order, want := []byte("POST / HTTP/1.1\r\nHost: shop\r\nContent-Length: 2\r\n\r\n{}"), []byte(refusal.SoldOut)
	trip := func() {
		_, _ = c.Write(order) // the read then fails
		if n, err := c.Read(reply); !bytes.Contains(reply[:n], want) {
			t.Fatalf("got %q, %v", reply[:n], err)
		}
	}
	// The count is the whole process's, and the race detector makes pools drop things, so only the least is steady.
	least := testing.AllocsPerRun(2, trip)
	for try := 0; try < 1000 && least > 0; try++ {
		least = min(least, testing.AllocsPerRun(2, trip))
	}
	if least > 0 {
		t.Errorf("a refusal allocates %v times", least)
	}
}
