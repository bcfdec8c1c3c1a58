package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"time"
)

const (
	hotGateways = 4
	hotTarget   = 0.8
)

// hot sells one item through fleets of 1 to 4 gateways, which take turns with the same crowd.
type hot struct {
	rounds, seconds int
	only            hotCase
}

type hotCase struct {
	roundTrip, commit time.Duration
	buyers            int
}

// hotTurn is one fleet's turn.
type hotTurn struct{ perSecond, perCommit float64 }

func (h *hot) declare(flags *flag.FlagSet) {
	flags.IntVar(&h.rounds, "rounds", 3, "turns that each fleet gets")
	flags.IntVar(&h.seconds, "seconds", 1, "length of a turn")
	flags.IntVar(&h.only.buyers, "buyers", 0, "buyers at once, over the whole fleet; with this, one case runs instead of the usual ones")
	flags.DurationVar(&h.only.roundTrip, "away", 0, "that case's round trip to the ledger")
	flags.DurationVar(&h.only.commit, "commit", 0, "what that case adds to each commit")
}

func (h *hot) check() error {
	c := h.only
	switch {
	case h.rounds < 1 || h.seconds < 1 || h.rounds > 100/h.seconds:
		return errors.New("-rounds and -seconds start at 1, and may multiply to 100 at most")
	case c != hotCase{} && (c.buyers < 12 || c.buyers > 4000 || min(c.roundTrip, c.commit) < 0 || max(c.roundTrip, c.commit) > 50*time.Millisecond):
		return errors.New("a case needs -buyers from 12 to 4000; -away and -commit go up to 50ms")
	}
	return nil
}

func (h *hot) measure(ctx context.Context, stockgate string) error {
	s, err := newStudy(ctx, stockgate)
	if err != nil {
		return err
	}
	defer s.close()
	const slow = 2 * time.Millisecond
	cases := []hotCase{{roundTrip: slow, buyers: 60}, {roundTrip: slow, buyers: 240}, {commit: slow, buyers: 60}, {commit: slow, buyers: 960}}
	if h.only.buyers > 0 {
		cases = []hotCase{h.only}
	}
	var table strings.Builder
	for _, c := range cases {
		turns, err := h.race(ctx, s, c)
		if err != nil {
			return err
		}
		table.WriteString(c.line(turns))
	}
	fmt.Print("\n| Ledger round trip | Commit slower by | Buyers at once | 1 gateway, winners/s | 2 | 3 | 4 | Claims a commit, 1 / 4 | Above 0.8 |\n")
	fmt.Print(strings.Repeat("|---", 9), "|\n", table.String())
	fmt.Printf("\nMedians of %d × %d s. Ratios are to one gateway, within each round.\n", h.rounds, h.seconds)
	return nil
}

func (c hotCase) line(turns [hotGateways][]hotTurn) string {
	line := fmt.Sprintf("| %v | %v | %d | %.0f ", c.roundTrip, c.commit, c.buyers, medianOf(turns[0], func(t hotTurn) float64 { return t.perSecond }))
	met := true
	for _, fleet := range turns[1:] {
		ratios := make([]float64, len(fleet))
		for round, t := range fleet {
			ratios[round] = t.perSecond / turns[0][round].perSecond
		}
		line, met = line+fmt.Sprintf("| %.2f ", median(ratios)), met && median(ratios) > hotTarget
	}
	perCommit := func(t hotTurn) float64 { return t.perCommit }
	return line + fmt.Sprintf("| %.0f / %.0f | %s |\n", medianOf(turns[0], perCommit), medianOf(turns[hotGateways-1], perCommit), verdict(met))
}

// race gives each fleet a ledger of its own, because even a gateway with no buyers reads the others' journal.
func (h *hot) race(ctx context.Context, s *study, c hotCase) (turns [hotGateways][]hotTurn, err error) {
	var fleets [hotGateways]*team
	for i := range fleets {
		if fleets[i], err = s.field(ctx, layout{gateways: i + 1, stock: plenty, roundTrip: c.roundTrip, commit: c.commit, redis: true}); err != nil {
			return turns, err
		}
		defer fleets[i].close()
	}
	for round := range h.rounds + 1 { // the first only warms
		for turn := range fleets {
			i := (round + turn) % len(fleets)
			t, err := h.turn(ctx, s, fleets[i], c.buyers, round)
			if err != nil {
				return turns, fmt.Errorf("%d gateways: %w", i+1, err)
			}
			if round > 0 {
				turns[i] = append(turns[i], t)
				progress("%+v: %d gateways %6.0f/s, %.0f claims a commit", c, i+1, t.perSecond, t.perCommit)
			}
		}
	}
	return turns, nil
}

func (h *hot) turn(ctx context.Context, s *study, t *team, buyers, round int) (turn hotTurn, err error) {
	before, err := t.count(ctx)
	if err != nil {
		return turn, err
	}
	results, errs := make([]loadResult, t.gateways), make([]error, t.gateways)
	var loading sync.WaitGroup
	for i, m := range t.members {
		// Nobody comes twice: no gateway sells to 200,000 buyers a second.
		first := (round*hotGateways + i) * h.seconds * 200_000
		loading.Go(func() { results[i], errs[i] = h.buy(ctx, s, m, buyers/t.gateways, first) })
	}
	loading.Wait()
	after, err := t.count(ctx)
	if err := errors.Join(append(errs, err)...); err != nil {
		return turn, err
	}
	answered := 0
	for _, r := range results {
		answered += r.Requests
		turn.perSecond += float64(r.Requests) / float64(r.Microseconds) * 1e6
	}
	if sold := after.sold - before.sold; sold < answered || sold > answered+buyers { // wrk leaves an order unread on each connection
		return turn, fmt.Errorf("%d units were sold to %d winners", sold, answered)
	}
	turn.perCommit = float64(after.claims-before.claims) / float64(after.commits-before.commits)
	return turn, nil
}

func (h *hot) buy(ctx context.Context, s *study, m member, connections, first int) (loadResult, error) {
	output, err := exec.CommandContext(ctx, "wrk", "-t1", "-c", strconv.Itoa(connections), "-d", strconv.Itoa(h.seconds), "--timeout", "10",
		"-s", filepath.Join(s.dir, "buy.lua"), "http://127.0.0.1:"+m.port+"/backend/order", "--", "0", strconv.Itoa(first)).CombinedOutput()
	if err != nil {
		return loadResult{}, fmt.Errorf("wrk: %w: %s", err, output)
	}
	r, err := parseLoad(output)
	if err == nil && (r.Requests == 0 || r.Refused+r.Broken > 0) {
		err = fmt.Errorf("of %d buyers %d were refused and %d broke; all should win", r.Requests, r.Refused, r.Broken)
	}
	return r, err
}
