package drop

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"strconv"
	"sync"
	"time"

	"github.com/valyala/fasthttp"

	"github.com/stockgate/stockgate/internal/sleep"
)

const (
	roomPath       = "/_stockgate/rooms/drop"
	requestTimeout = 30 * time.Second
	raceTimeout    = 5 * time.Minute
)

// crowd is the visitors of one race. All of them come before the start, and all of them buy if they can.
type crowd struct {
	Plan
	withRoom bool
	// itemPath is the item's page, and takes its orders.
	itemPath string
	client   *fasthttp.HostClient
	// turns has a slot for each connection.
	turns chan struct{}

	// soldOut is closed once a visitor has heard it. The others then poll at once, which only ends the race sooner.
	soldOut     chan struct{}
	tellSoldOut func()
}

func newCrowd(p Plan, addr string, withRoom bool) *crowd {
	c := &crowd{
		Plan: p, withRoom: withRoom, itemPath: "/plain/1", turns: make(chan struct{}, p.Connections), soldOut: make(chan struct{}),
		client: &fasthttp.HostClient{Addr: addr, MaxConns: p.Connections, MaxIdemponentCallAttempts: 1},
	}
	if withRoom {
		c.itemPath = "/room/2"
	}
	c.tellSoldOut = sync.OnceFunc(func() { close(c.soldOut) })
	return c
}

// race calls start once everyone is ready. The first answer that a visitor does not expect ends it with an error.
func (c *crowd) race(ctx context.Context, start func(context.Context) error) error {
	defer c.client.CloseIdleConnections()
	ctx, cancel := context.WithTimeoutCause(ctx, raceTimeout, errors.New("the race did not end in time"))
	defer cancel()
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)

	// The scripts come first, so they also have the first numbers in the room.
	visitors := make([]*visitor, c.Visitors)
	for n := range visitors {
		visitors[n] = &visitor{crowd: c, name: "person-" + strconv.Itoa(n), speed: 1}
		if n < c.Scripts {
			visitors[n].name, visitors[n].speed = scriptPrefix+strconv.Itoa(n), ScriptSpeed
		}
	}
	everyone := func(do func(*visitor, context.Context) error) {
		var busy sync.WaitGroup
		for _, v := range visitors {
			busy.Go(func() {
				if err := do(v, ctx); err != nil {
					fail(fmt.Errorf("in the race, %s failed: %w", v.name, err))
				}
			})
		}
		busy.Wait()
	}
	if c.withRoom {
		everyone((*visitor).join)
	}
	if err := start(ctx); err != nil {
		fail(err)
	}
	everyone((*visitor).buy)
	return context.Cause(ctx)
}

// visitor is a person, or a script that waits for a hundredth of the time, also between its polls.
type visitor struct {
	*crowd
	name  string
	speed time.Duration
	place struct{ State, Token string }
}

func (v *visitor) join(ctx context.Context) error {
	_, err := v.ask(ctx, fasthttp.MethodPost)
	return err
}

func (v *visitor) buy(ctx context.Context) error {
	step := v.Checkout / Steps / v.speed
	sleep.For(ctx, rand.N(step))
	if v.withRoom {
		if err := v.wait(ctx); err != nil || v.place.State != "admitted" {
			return err
		}
	}
	for range Steps - 1 {
		if _, err := v.send(ctx, fasthttp.MethodGet, v.itemPath); err != nil {
			return err
		}
		sleep.For(ctx, step/2+rand.N(step))
	}
	_, err := v.send(ctx, fasthttp.MethodPost, v.itemPath)
	return err
}

// wait polls until the visitor is admitted, or hears that the sale is sold out.
func (v *visitor) wait(ctx context.Context) error {
	for news := v.soldOut; ; {
		pause, err := v.ask(ctx, fasthttp.MethodGet)
		switch state := v.place.State; {
		case err != nil, state == "admitted":
			return err
		case state == "sold_out":
			v.tellSoldOut()
			return nil
		case state == "early": // the draw is on its way
			pause = time.Second / 4
		case state != "waiting":
			return fmt.Errorf("the room answered %s", state)
		}
		select {
		case <-time.After(pause / v.speed):
		case <-news:
			news = nil
		case <-ctx.Done():
		}
	}
}

// ask joins or polls, and returns how long the room wants the visitor to wait.
func (v *visitor) ask(ctx context.Context, method string) (time.Duration, error) {
	got, err := v.send(ctx, method, roomPath)
	if err != nil {
		return 0, err
	}
	return got.retryAfter, json.Unmarshal(got.body, &v.place)
}

type answer struct {
	body       []byte
	retryAfter time.Duration
}

// send fails for any refusal but sold_out.
func (v *visitor) send(ctx context.Context, method, path string) (answer, error) {
	v.turns <- struct{}{}
	defer func() { <-v.turns }()
	if err := ctx.Err(); err != nil {
		return answer{}, err
	}
	req, resp := fasthttp.AcquireRequest(), fasthttp.AcquireResponse()
	defer fasthttp.ReleaseRequest(req)
	defer fasthttp.ReleaseResponse(resp)
	req.SetRequestURI("http://" + v.client.Addr + path)
	req.Header.SetMethod(method)
	req.Header.Set(buyerHeader, v.name)
	req.Header.Set("Stockgate-Room", v.place.Token)
	if err := v.client.DoTimeout(req, resp, requestTimeout); err != nil {
		return answer{}, err
	}
	if resp.StatusCode() != fasthttp.StatusOK && string(resp.Header.Peek("Stockgate-Reason")) != "sold_out" {
		return answer{}, fmt.Errorf("%s %s got %d %s", method, path, resp.StatusCode(), bytes.TrimSpace(resp.Body()))
	}
	seconds, _ := strconv.Atoi(string(resp.Header.Peek(fasthttp.HeaderRetryAfter))) // only the room sends it
	return answer{bytes.Clone(resp.Body()), time.Duration(seconds) * time.Second}, nil
}
