package visitor

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"time"

	altcha "github.com/altcha-org/altcha-lib-go/v2"

	"github.com/stockgate/stockgate/internal/config"
	"github.com/stockgate/stockgate/internal/refusal"
	"github.com/stockgate/stockgate/internal/rehearse/exchange"
	"github.com/stockgate/stockgate/internal/rehearse/script"
	"github.com/stockgate/stockgate/internal/sleep"
)

const (
	// maxTries bounds the refusals of one kind that a request gets past, unless they say that waiting helps.
	maxTries = 3
	// maxPause is the longest Retry-After that is obeyed.
	maxPause     = 5 * time.Second
	ticketPoll   = 500 * time.Millisecond
	captchasPath = "/_stockgate/captcha/"
	roomsPath    = "/_stockgate/rooms/"
)

// Send sends a filled request as the step would, until the shop answers it or the gateway refuses it for good.
func (v *Visitor) Send(ctx context.Context, r exchange.Request, step script.Step) (exchange.Reply, error) {
	tries := map[refusal.Reason]int{}
	for {
		reply, err := v.paced(ctx, r, step)
		reason := reply.Reason()
		tries[reason]++
		again := false
		switch {
		case err != nil:
			return reply, err
		case reply.Ticket() != "":
			v.gateway.Forwarded.Add(1)
			return v.followTicket(ctx, r, reply.Ticket(), step.Page)
		case reason == "" && reply.Header.Get("Stockgate-Replayed") == "":
			v.gateway.Forwarded.Add(1)
			return reply, nil
		case tries[reason] > maxTries:
		case reason == refusal.CaptchaRequired:
			again, err = v.passAll(ctx, r, config.CaptchaFilter, v.solve)
		case reason == refusal.Waiting:
			again, err = v.passAll(ctx, r, config.RoomFilter, v.wait)
		case v.InCrowd && (reason == refusal.InProgress || reason == refusal.Unavailable):
			again = pause(ctx, reply)
		}
		if !again || err != nil {
			v.gateway.Answered.Add(1)
			return reply, err
		}
	}
}

// paced obeys the rate limits and waits out overload. The gateway has sent nothing to the shop in either case.
func (v *Visitor) paced(ctx context.Context, r exchange.Request, step script.Step) (exchange.Reply, error) {
	for start := time.Now(); ; {
		free := func() {}
		if !step.Order {
			free = take(ctx, v.gateway.browsing)
		}
		reply, err := v.fetch(ctx, r, step.Page)
		free()
		waitingHelps := reply.Reason() == refusal.Busy || reply.Reason() == refusal.RateLimited
		if err != nil || !waitingHelps || time.Since(start) > replyTimeout || !pause(ctx, reply) {
			return reply, err
		}
	}
}

func pause(ctx context.Context, reply exchange.Reply) bool {
	seconds, _ := strconv.Atoi(reply.Header.Get("Retry-After")) // 0 without one
	return sleep.For(ctx, min(time.Duration(max(seconds, 1))*time.Second, maxPause))
}

// passAll passes each filter of one kind on the request's route.
func (v *Visitor) passAll(ctx context.Context, r exchange.Request, kind config.FilterKind, pass func(context.Context, exchange.Request, string) (bool, error)) (passed bool, err error) {
	route := v.gateway.RouteOf(r)
	if route == nil {
		return false, nil
	}
	for _, filter := range route.Filters {
		if filter.Kind != kind {
			continue
		}
		if passed, err = pass(ctx, r, filter.Name); !passed || err != nil {
			return false, err
		}
	}
	return passed, nil
}

// call asks one of the gateway's own addresses, with the headers of r, which may name the buyer.
func (v *Visitor) call(ctx context.Context, r exchange.Request, method, target, body string) (exchange.Reply, error) {
	r = r.With("Accept", exchange.JSONType).With("Content-Type", exchange.JSONType)
	r.Method, r.Target, r.Body = method, target, body
	return v.paced(ctx, r, script.Step{})
}

// solve earns a captcha's token, which comes as a cookie.
func (v *Visitor) solve(ctx context.Context, r exchange.Request, name string) (bool, error) {
	if provider := v.gateway.Config.Captchas[name].Provider; provider != "pow" {
		return false, fmt.Errorf("only a person can solve captcha %q, which is %s's; set its provider to pow for the rehearsal", name, provider)
	}
	defer take(ctx, v.gateway.solving)() // before the challenge is fetched, since it expires
	path := captchasPath + url.PathEscape(name)
	reply, err := v.call(ctx, r, http.MethodGet, path, "")
	if err != nil {
		return false, err
	}
	var challenge altcha.Challenge
	if reply.Status != http.StatusOK || json.Unmarshal([]byte(reply.Body), &challenge) != nil {
		return false, fmt.Errorf("captcha %q gave no challenge, but %s", name, v.Excerpt(reply))
	}
	solution, err := altcha.SolveChallenge(altcha.SolveChallengeOptions{Challenge: challenge, DeriveKey: altcha.DeriveKeySHA(), StopChan: ctx.Done()})
	if err != nil || solution == nil {
		return false, errors.Join(fmt.Errorf("captcha %q was not solved in time; lower its difficulty", name), err)
	}
	body, err := json.Marshal(map[string]altcha.Payload{"response": {Challenge: challenge, Solution: *solution}})
	if err != nil {
		return false, err
	}
	if reply, err = v.call(ctx, r, http.MethodPost, path, string(body)); err == nil && reply.Status != http.StatusOK {
		err = fmt.Errorf("captcha %q refused the solution with %s", name, v.Excerpt(reply))
	}
	return err == nil, err
}

// wait stands in a room's line. It gives up when no unit is left to wait for.
func (v *Visitor) wait(ctx context.Context, r exchange.Request, name string) (bool, error) {
	path := roomsPath + url.PathEscape(name)
	reply, err := v.call(ctx, r, http.MethodPost, path, "")
	if err == nil && reply.Reason() == refusal.CaptchaRequired && v.gateway.Config.Rooms[name].Captcha != "" {
		if _, err = v.solve(ctx, r, v.gateway.Config.Rooms[name].Captcha); err == nil {
			reply, err = v.call(ctx, r, http.MethodPost, path, "")
		}
	}
	if v.Waits != nil {
		v.Waits(true)
		defer v.Waits(false)
	}
	for err == nil {
		var place struct {
			State, Delay string
			Items        map[string]struct{ Available *int }
		}
		switch {
		case reply.Status != http.StatusOK || json.Unmarshal([]byte(reply.Body), &place) != nil:
			return false, fmt.Errorf("room %q answered %s", name, v.Excerpt(reply))
		case place.State == "admitted":
			return true, nil
		case place.Delay == "paused":
			return false, fmt.Errorf("room %q or its sale is paused; resume it", name)
		case place.State != "waiting" && place.State != "early" || place.Delay != "":
			return false, nil
		}
		// While the sale has other items, the losers keep their passes, and the line does not move.
		if left := place.Items[v.SKU].Available; place.State == "waiting" && left != nil && *left == 0 {
			return false, nil
		}
		sleep.For(ctx, time.Second)
		reply, err = v.call(ctx, r, http.MethodGet, path, "")
	}
	return false, err
}

// followTicket waits for the shop's reply to a queued order. A browser then fetches that reply, with its cookies.
func (v *Visitor) followTicket(ctx context.Context, r exchange.Request, ticket string, isPage bool) (exchange.Reply, error) {
	for {
		sleep.For(ctx, ticketPoll)
		polled, err := v.call(ctx, r, http.MethodGet, ticket, "")
		if err != nil || polled.Reason() != "" {
			return polled, err
		}
		reply, isOver := polled.Polled()
		if !isOver {
			continue
		}
		if !isPage {
			return reply, nil
		}
		r = asGet(r)
		r.Target = ticket
		if reply, err = v.fetch(ctx, r, true); err != nil {
			return reply, err
		}
		if next, follows := v.redirect(r, reply); follows && exchange.Unmarked(next.Target) != next.Target {
			return v.fetch(ctx, next, true)
		}
		return reply, nil
	}
}
