package demo

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/stockgate/stockgate/internal/dev/testenv"
)

// isolate gives the demo a temporary folder of its own, and wants it empty afterwards.
func isolate(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("TMPDIR", dir)
	t.Cleanup(func() {
		if left, err := os.ReadDir(dir); err != nil || len(left) > 0 {
			t.Errorf("left behind: %v, %v", left, err)
		}
	})
}

func play(t *testing.T, o Options) []byte {
	t.Helper()
	var out bytes.Buffer
	if err := Run(t.Context(), o, &out); err != nil {
		t.Fatal(err)
	}
	return out.Bytes()
}

// playSale sells 10 units to 400 buyers, and checks what must hold in any mode.
func playSale(t *testing.T, redisURL string) (report Report) {
	t.Helper()
	out := play(t, Options{Stock: 10, Buyers: 400, Redis: redisURL, JSON: true})
	if err := json.Unmarshal(out, &report); err != nil {
		t.Fatalf("%v in %s", err, out)
	}
	wantBooks(t, report.Gated.totals, totals{Orders: 10, Requests: 10})
	if g := report.Gated; g.Won != 10 || g.Refused != 390 {
		t.Errorf("through the gateway: %+v", g)
	}
	if d := report.Direct; d.Requests != 400 || d.Won != d.Orders || d.Oversold != d.Orders-10 || d.Failed != 0 {
		t.Errorf("bare: %+v", d)
	}
	return report
}

func TestWithoutRedis(t *testing.T) {
	isolate(t)
	t.Setenv("PATH", "")
	if report := playSale(t, ""); report.Mode != "db_lock" || report.LedgerClaims < 10 {
		t.Errorf("mode %s, with %d claims", report.Mode, report.LedgerClaims)
	}
}

func TestTwoRunsCanShareARedis(t *testing.T) {
	redis := testenv.StartRedis(t)
	isolate(t)
	for range 2 {
		before := redis.CallsOf("evalsha")
		playSale(t, redis.URL())
		if redis.CallsOf("evalsha") == before {
			t.Error("no script ran in Redis")
		}
	}
}

func TestARedisThatIsDownIsSaidToBe(t *testing.T) {
	redis := testenv.StartRedis(t)
	redis.Kill()
	isolate(t)
	out := string(play(t, Options{Stock: 5, Buyers: 1200, Redis: redis.URL()}))
	for _, want := range []string{
		`Units oversold +│ +\d+ │ +0 │`,
		`Requests that reached the shop │ +1,200 │ +5 │`,
		`Mode: DB-lock on a SQLite ledger, because Redis did not answer`,
	} {
		if !regexp.MustCompile(want).MatchString(out) {
			t.Errorf("no %s in:\n%s", want, out)
		}
	}
	if strings.ContainsAny(out, "\x1b\r") {
		t.Errorf("terminal codes where there is no terminal: %q", out)
	}
}

func TestTheRoomKeepsScriptsAndTheCrowdFromTheShop(t *testing.T) {
	isolate(t)
	t.Setenv("PATH", "")
	var report Report
	if err := json.Unmarshal(play(t, Options{Stock: 20, Buyers: 4000, Race: true, JSON: true}), &report); err != nil {
		t.Fatal(err)
	}
	r := report.Race
	if r.Visitors != 400 || r.Scripts != 20 || r.WithoutRoom.Orders != 20 || r.WithoutRoom.Requests != 400*9+20 {
		t.Errorf("without the room, everyone sees every page and only winners order, but got %+v", r)
	}
	// About 40 are let in, so a fair draw has about 2 scripts among them, and 15 less than once in a billion draws.
	if got := r.WithRoom; got.Orders != 20 || got.ScriptUnits >= 15 || got.Requests > r.WithoutRoom.Requests/4 {
		t.Errorf("with the room: %+v", got)
	}
}

// interrupter ends the context as the crowd is about to set off.
type interrupter struct {
	bytes.Buffer
	cancel context.CancelFunc
}

func (i *interrupter) Write(p []byte) (int, error) {
	if bytes.Contains(p, []byte("A flash sale")) {
		i.cancel()
	}
	return i.Buffer.Write(p)
}

func TestAnInterruptedDemoStopsItsRedis(t *testing.T) {
	testenv.Need(t, "redis-server")
	isolate(t)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	out := &interrupter{cancel: cancel}
	if err := Run(ctx, Options{Stock: 10, Buyers: maxBuyers}, out); !errors.Is(err, context.Canceled) {
		t.Fatalf("got %v", err)
	}
	if addr := regexp.MustCompile(`127\.0\.0\.1:\d+`).FindString(out.String()); addr == "" || listening(addr) {
		t.Errorf("Redis was never started, or is still there:\n%s", out)
	}
}

func TestKeepLeavesSomethingToBuyUntilTheEnd(t *testing.T) {
	isolate(t)
	t.Setenv("PATH", "")
	ctx, cancel := context.WithCancel(t.Context())
	reader, writer := io.Pipe()
	go func() { writer.CloseWithError(Run(ctx, Options{Stock: 2, Buyers: 20, Keep: true, JSON: true}, writer)) }()
	defer func() {
		cancel()
		if _, err := io.ReadAll(reader); err != nil {
			t.Errorf("Ctrl-C is the right way out of --keep, but: %v", err)
		}
	}()

	var report Report
	if err := json.NewDecoder(reader).Decode(&report); err != nil {
		t.Fatal(err)
	}
	for _, step := range []struct{ sku, reason string }{{crowdSKU, "sold_out"}, {spareSKU, ""}, {spareSKU, "buyer_limit"}} {
		req, _ := http.NewRequestWithContext(ctx, http.MethodPost, report.Kept.Gateway+orderPath, strings.NewReader(orderBody(step.sku)))
		req.Header = http.Header{buyerHeader: {"you"}, "Content-Type": {"application/json"}}
		resp, err := http.DefaultClient.Do(req)
		if err != nil {
			t.Fatal(err)
		}
		resp.Body.Close()
		if got := resp.Header.Get("Stockgate-Reason"); got != step.reason || (got == "") != (resp.StatusCode == http.StatusCreated) {
			t.Errorf("ordering %s: %s %q, want %q", step.sku, resp.Status, got, step.reason)
		}
	}
	if _, err := (&gate{adminURL: report.Kept.Admin, token: report.Kept.Token}).status(ctx); err != nil {
		t.Errorf("the token that was printed: %v", err)
	}
}

func TestARedisURLThatTheGatewayRefusesIsBlamedOnTheFlag(t *testing.T) {
	isolate(t)
	err := Run(t.Context(), Options{Stock: 1, Buyers: 1, Redis: "redis://:secret@127.0.0.1:1/first"}, io.Discard)
	if err == nil || !strings.HasPrefix(err.Error(), "--redis: ") || strings.Contains(err.Error(), "secret") {
		t.Errorf("got %v", err)
	}
}
