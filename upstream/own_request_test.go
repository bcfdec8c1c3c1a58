package upstream

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/valyala/fasthttp"
)

func TestAnOwnRequestOnAReusedConnectionCanBeCancelled(t *testing.T) {
	s := newShop(t)
	g := before(t, s)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	asked := make(chan error, 2)
	go func() {
		for range 2 {
			asked <- g.pool.Do(ctx, &OwnRequest{Method: "GET", Target: "/"}, new(fasthttp.Response))
		}
	}()
	p := s.answers(fine)
	if err := <-asked; err != nil {
		t.Fatal(err)
	}
	if p.head() == "" {
		t.Fatal("the connection was not reused")
	}
	cancel()
	select {
	case err := <-asked:
		if !errors.Is(err, context.Canceled) {
			t.Fatalf("got %v; want it cancelled", err)
		}
	case <-time.After(long / 2):
		t.Fatal("the request still waits for the upstream's timeout")
	}
}
