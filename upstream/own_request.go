package upstream

import (
	"bytes"
	"context"
	"errors"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/valyala/fasthttp"

	"github.com/stockgate/stockgate/internal/request"
)

// maxOwnReply bounds the reply to an OwnRequest, before it is decompressed.
const maxOwnReply = 1 << 20

var errBigReply = errors.New("the reply is larger than 1 MiB; ask for less")

// OwnRequest is a request that the gateway itself makes, such as a lookup. The caller must escape every part of it.
type OwnRequest struct {
	Method, Target string
	// Header overrides the headers that would be sent otherwise, including Host.
	Header map[string]string
	Body   string
	// For, unless nil, is the request whose Host and X-Forwarded-* are sent, with the headers that Forward names.
	For     *request.Request
	Forward []string
}

// IsUrgent reports whether the gateway's own request for r goes before ordinary requests. All do, except those for an
// ordinary request: without a request, the gateway only asks about orders and stock.
func IsUrgent(r *request.Request) bool { return r == nil || r.Priority || r.IsOrder }

// CrowdedError is the error of an OwnRequest that found no slot or ran out of time. It says what else the shop had to do.
type CrowdedError struct {
	Cause error
	// Waited is the time in line for a slot. Unless Sent is set, the request never left the line.
	Waited time.Duration
	Sent   bool
	// Others is how many other requests were at the shop in the end.
	Others int
}

func (e *CrowdedError) Error() string { return e.Cause.Error() }
func (e *CrowdedError) Unwrap() error { return e.Cause }

// Do sends q at most once, and reads the whole reply into reply. An urgent request takes turns with the orders,
// so that an order does not wait behind all of them twice.
func (p *Pool) Do(ctx context.Context, q *OwnRequest, reply *fasthttp.Response) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	x := p.newExchange()
	defer x.finish()
	x.composeOwn(q)
	if IsUrgent(q.For) {
		x.lane = priorityLane
	}
	x.order.SendBy, _ = ctx.Deadline()
	began, wait := time.Now(), p.timeout
	if !x.order.SendBy.IsZero() {
		wait = min(wait, x.order.SendBy.Sub(began))
	}
	err := x.takeSlot(wait)
	waited := time.Since(began)
	if err == nil {
		err = x.ask(ctx, reply)
	}
	if !errors.Is(err, errNoSlot) && !errors.Is(err, errTimeout) && !errors.Is(err, context.DeadlineExceeded) {
		return err
	}
	others, _ := p.slots.count()
	if x.hasSlot {
		others--
	}
	return &CrowdedError{Cause: err, Waited: waited, Sent: !errors.Is(err, errNoSlot), Others: others}
}

func (x *exchange) ask(ctx context.Context, reply *fasthttp.Response) error {
	if err := x.start(); errors.Is(err, errTooLate) {
		return context.DeadlineExceeded
	} else if err != nil {
		return err
	}
	stop := context.AfterFunc(ctx, x.conn.close)
	err := x.readHead()
	if err == nil {
		err = x.readBody(maxOwnReply)
	}
	if !stop() {
		x.mustClose = true
		return ctx.Err()
	}
	if err != nil {
		return err
	}
	if len(x.out) > maxOwnReply {
		return errBigReply
	}
	copyHead(&reply.Header, &x.head)
	reply.SetBody(x.out)
	return nil
}

func (x *exchange) composeOwn(q *OwnRequest) {
	out := append(x.out, q.Method+" "+q.Target+" HTTP/1.1\r\n"...)
	var written [][]byte
	// add writes a group of header lines, except those whose name an earlier group has used.
	add := func(lines []byte) {
		earlier := written
		for line := range bytes.Lines(lines) {
			name, _, _ := bytes.Cut(line, []byte(":"))
			if !hasToken(earlier, name) {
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

// buyerFields copies some of the headers that the buyer's order would carry, so that the shop sees the same buyer in
// both requests.
func buyerFields(q *OwnRequest) (out []byte) {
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
