package upstream

import (
	"bytes"
	"context"
	"errors"
	"maps"
	"slices"
	"strconv"

	"github.com/valyala/fasthttp"

	"github.com/stockgate/stockgate/internal/request"
)

// maxAnswer bounds the reply to a Question, as it comes off the wire.
const maxAnswer = 1 << 20

var errBigAnswer = errors.New("the reply is larger than 1 MiB; ask for less")

// Question is a request of the gateway's own. The caller has escaped every part of it.
type Question struct {
	Method, Target string
	// Header beats what would be sent otherwise, Host included.
	Header map[string]string
	Body   string
	// For, unless nil, is the request whose Host and X-Forwarded-* are sent, with the headers that Forward names.
	For     *request.Request
	Forward []string
}

// Ask sends q at most once, in turn with ordinary requests, and reads the whole reply into reply.
func (p *Pool) Ask(ctx context.Context, q *Question, reply *fasthttp.Response) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	x := p.newExchange()
	defer x.finish()
	x.composeQuestion(q)
	x.order.SendBy, _ = ctx.Deadline()
	if err := x.start(); errors.Is(err, errWithdrawn) {
		return context.DeadlineExceeded
	} else if err != nil {
		return err
	}
	stop := context.AfterFunc(ctx, x.conn.close)
	err := x.readHead()
	if err == nil {
		err = x.gather(maxAnswer)
	}
	if !stop() {
		x.spoiled = true
		return ctx.Err()
	}
	if err != nil {
		return err
	}
	if len(x.out) > maxAnswer {
		return errBigAnswer
	}
	copyHead(&reply.Header, &x.head)
	reply.SetBody(x.out)
	return nil
}

func (x *exchange) composeQuestion(q *Question) {
	out := append(x.out, q.Method+" "+q.Target+" HTTP/1.1\r\n"...)
	var written [][]byte
	// add writes one layer of header lines, less those that an earlier layer has named.
	add := func(lines []byte) {
		earlier := written
		for line := range bytes.Lines(lines) {
			name, _, _ := bytes.Cut(line, []byte(":"))
			if !lists(earlier, name) {
				out, written = append(out, line...), append(written, name)
			}
		}
	}
	var fixed []byte
	for _, name := range slices.Sorted(maps.Keys(q.Header)) {
		fixed = appendField(fixed, name, q.Header[name])
	}
	add(fixed)
	if q.For != nil {
		add(buyerFields(q))
	}
	add([]byte("Host: " + x.pool.servers[0].host + "\r\nUser-Agent: stockgate\r\nAccept: application/json, */*;q=0.1\r\n"))
	if q.Method != fasthttp.MethodGet {
		out = appendField(out, fasthttp.HeaderContentLength, strconv.Itoa(len(q.Body)))
	}
	x.out = append(append(out, "\r\n"...), q.Body...)
}

// buyerFields picks from the headers that the buyer's order would carry, so that the shop takes
// both for the same buyer.
func buyerFields(q *Question) (out []byte) {
	if host := q.For.HTTP.Request.Header.Host(); len(host) > 0 {
		out = appendField(out, fasthttp.HeaderHost, host)
	}
	order := exchange{isOrder: true}
	all, seen := order.appendFields(nil, q.For)
	for line := range bytes.Lines(all) {
		name, _, _ := bytes.Cut(line, []byte(":"))
		named := func(forwarded string) bool { return bytes.EqualFold(name, []byte(forwarded)) }
		if f := classify(name); f == forwardedProto || f == forwardedHost || slices.ContainsFunc(q.Forward, named) {
			out = append(out, line...)
		}
	}
	return appendForwarded(out, q.For, seen)
}
