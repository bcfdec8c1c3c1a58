package gateway

import (
	"fmt"
	"net"
	"os"
	"strings"
	"testing"

	"github.com/valyala/fasthttp"

	"github.com/stockgate/stockgate/internal/dev/rawhttp"
	"github.com/stockgate/stockgate/internal/dev/testenv"
	"github.com/stockgate/stockgate/internal/queue/ticket"
	"github.com/stockgate/stockgate/internal/refusal"
	"github.com/stockgate/stockgate/internal/request"
)

// refusesBecause wants the client to get unavailable, with the cause in the log and not in the reply.
func (g *runningGateway) refusesBecause(c *rawhttp.Client, cause string) {
	g.t.Helper()
	got := c.ExpectRefusal(refusal.Unavailable)
	logged := fmt.Sprint(g.lineOf(got.Header.Get("X-Request-Id"))["cause"])
	if !strings.Contains(logged, cause) || strings.Contains(got.Body, cause) {
		g.t.Errorf("want %q only in the log; the log has %q, and the reply %s", cause, logged, got.Body)
	}
}

func TestEveryUnavailableLogsItsCause(t *testing.T) {
	nowhere := testenv.FreeAddr(t)
	path := saleFile(t, shopAt("http://"+nowhere), `  - {match: {path: /looked-up}, upstream: shop, buyer: "lookup:session.id", filters: [{limit: by-buyer}]}
  - {match: {path: /human}, upstream: shop, filters: [{captcha: human}]}
  - match: {path: /signed}
    upstream: shop
    buyer: {jwt: {from: "header:X-User", algorithm: RS256, jwks: "https://`+nowhere+`/keys", claim: sub}}
    filters: [{limit: by-buyer}]
  - match: {path: /queued} # so that there are tickets
    upstream: shop
    order: {sale: launch, sku: "query:sku", outcome: http_status, queue: {rate: 1/s}}
    filters: [stock]
captchas: {human: {}}
lookups: {session: {upstream: shop, get: /session}}
`)
	file, _ := os.ReadFile(path)
	edits := strings.NewReplacer("sqlite:sale.db", "postgres://gate@"+nowhere+"/gate", "limits:\n", "limits:\n  by-buyer: {by: buyer, rate: 1/h}\n")
	if err := os.WriteFile(path, []byte(edits.Replace(string(file))), 0o600); err != nil {
		t.Fatal(err)
	}
	g := runUntilListening(t, path)
	for target, cause := range map[string]string{
		"/order?sku=1001":                     "the ledger is down: ",
		"/looked-up":                          "lookup session: ",
		"/signed":                             "jwks",
		"/human":                              "the secret has not been read",
		"/_stockgate/captcha/human":           "captcha human cannot be checked",
		ticket.Path + strings.Repeat("A", 48): "the secret has not been read",
	} {
		g.refusesBecause(rawhttp.Dial(t, g.Addr()).Send("GET "+target+" HTTP/1.1\r\nHost: shop\r\nX-User: ana\r\n\r\n"), cause)
	}

	var ctx fasthttp.RequestCtx
	var r request.Request
	ctx.Init(&fasthttp.Request{}, &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)}, nil)
	ctx.Request.Header.SetHost("shop")
	ctx.Request.Header.SetRequestURI("/order?sku=1001")
	ctx.Request.Header.Set("X-User", "bo")
	refuse := func() {
		refused := g.handle(&ctx, &r)
		r.Replies.Write(r.HTTP, r.ID(), refused)
	}
	least := testing.AllocsPerRun(1, refuse)
	for range 100 { // the first few are logged, and that allocates
		least = min(least, testing.AllocsPerRun(1, refuse))
	}
	if least != 0 || ctx.Response.StatusCode() != refusal.Unavailable.Status() {
		t.Errorf("a refusal with status %d allocates %v times", ctx.Response.StatusCode(), least)
	}
}
