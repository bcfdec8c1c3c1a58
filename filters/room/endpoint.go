package room

import (
	"cmp"
	"slices"
	"strconv"
	"time"

	"github.com/valyala/fasthttp"

	"github.com/stockgate/stockgate/internal/cors"
	"github.com/stockgate/stockgate/internal/refusal"
	"github.com/stockgate/stockgate/internal/refusal/reply"
	"github.com/stockgate/stockgate/internal/request"
	"github.com/stockgate/stockgate/internal/room"
)

// serve answers the room's own URL: POST joins, and GET polls. A browser gets pages and redirects in place of JSON.
func (d *door) serve(r *request.Request) refusal.Refusal {
	ctx := r.HTTP
	a := d.answeringFor(ctx.Request.Header.Peek(fasthttp.HeaderOrigin))
	r.Replies = cmp.Or(a.replies, r.Replies)
	if a.cors != nil && len(cors.PreflightMethod(&ctx.Request.Header)) > 0 {
		return a.cors.AnswerPreflight(r)
	}
	var refused refusal.Refusal
	switch isBrowser := reply.PrefersHTML(ctx); {
	case ctx.IsPost():
		refused = d.servePost(r, isBrowser)
	case !ctx.IsGet() && !ctx.IsHead():
		refused = refusal.New(refusal.BadRequest, "Use POST to join the line, and GET to ask about your place.")
	case isBrowser:
		refused = d.servePage(r)
	default:
		refused = d.servePoll(r)
	}
	if a.cors != nil && !refused.IsSet() {
		a.cors.Share(ctx)
	}
	return refused
}

func (d *door) answeringFor(origin []byte) answering {
	if len(d.answers) == 0 {
		return answering{}
	}
	i := slices.IndexFunc(d.answers, func(a answering) bool { return a.cors.Allows(origin) })
	return d.answers[max(i, 0)]
}

func (d *door) servePoll(r *request.Request) refusal.Refusal {
	v, refused := d.recognize(r)
	switch {
	case refused.IsSet():
		return refused
	case v.State == "":
		return refusal.New(refusal.NoRoute, "You have no place in this line, or your token is from an earlier round. Send POST to join.")
	}
	return d.writeJSON(r, &v)
}

func (d *door) servePost(r *request.Request, isBrowser bool) refusal.Refusal {
	answer := func(v *visitor) refusal.Refusal { return d.writeJSON(r, v) }
	if isBrowser {
		next := cmp.Or(wayBack(r), d.path)
		if r.Initiator() == request.OtherOrigin { // such a form comes without the cookie, so a join would replace the visitor's place
			return seeOther(r, d.url(wayBack(r), false))
		}
		answer = func(v *visitor) refusal.Refusal {
			d.giveToken(r, v)
			if v.HasPass {
				return seeOther(r, next)
			}
			return seeOther(r, d.url(wayBack(r), false))
		}
	}
	v, refused := d.recognizeUnlessNew(r)
	switch {
	case refused.IsSet():
		return refused
	case mayJoin(&v):
		return d.join(r, d.captcha, answer)
	}
	return answer(&v)
}

func (d *door) servePage(r *request.Request) refusal.Refusal {
	v, refused := d.recognizeUnlessNew(r)
	if refused.IsSet() {
		return refused
	}
	d.giveToken(r, &v)
	back := wayBack(r)
	if v.HasPass || v.State == room.Ended {
		return seeOther(r, cmp.Or(back, d.home))
	}
	d.page.write(r, &v, pageOptions{back: back, anew: wantsNewPlace(r)})
	return refusal.None()
}

// recognizeUnlessNew ignores the token of a visitor who asks for a new place, because its pass serves another buyer or is lost.
func (d *door) recognizeUnlessNew(r *request.Request) (visitor, refusal.Refusal) {
	v, refused := d.recognize(r)
	if v.HasPass && wantsNewPlace(r) {
		v = visitor{Standing: d.line.Outside()}
	}
	return v, refused
}

func wantsNewPlace(r *request.Request) bool { return r.HTTP.QueryArgs().Has("new") }

func wayBack(r *request.Request) string {
	return request.LocalPath(string(r.HTTP.QueryArgs().Peek("return")))
}

func seeOther(r *request.Request, path string) refusal.Refusal {
	header := &r.HTTP.Response.Header
	header.SetStatusCode(fasthttp.StatusSeeOther)
	header.Set(fasthttp.HeaderLocation, path)
	header.Set(fasthttp.HeaderCacheControl, "no-store")
	return refusal.None()
}

// writeJSON allocates nothing for a poll that changes nothing.
func (d *door) writeJSON(r *request.Request, v *visitor) refusal.Refusal {
	token, response := d.giveToken(r, v), &r.HTTP.Response
	// The body's own buffer serves to build the header first, which fasthttp copies.
	text := response.SwapBody(nil)[:0]
	if v.PollAfter > 0 {
		text = strconv.AppendInt(text, wholeSeconds(v.PollAfter), 10)
		response.Header.SetCanonical([]byte(fasthttp.HeaderRetryAfter), text)
	}
	response.Header.SetCanonical([]byte(fasthttp.HeaderCacheControl), []byte("no-store"))
	response.Header.SetContentType("application/json")
	response.SwapBody(appendAnswer(text[:0], &v.Standing, token))
	return refusal.None()
}

func appendAnswer(dst []byte, s *room.Standing, token []byte) []byte {
	dst = append(append(dst, `{"state":"`...), s.State...)
	dst = append(append(dst, `","token":"`...), token...)
	dst = append(dst, '"')
	if s.Position > 0 {
		dst = strconv.AppendInt(append(dst, `,"position":`...), s.Position, 10)
	}
	dst = strconv.AppendInt(append(dst, `,"ahead":`...), s.Ahead, 10)
	dst = append(dst, `,"wait_seconds":`...)
	if s.Wait == room.Unknown {
		dst = append(dst, "null"...)
	} else {
		dst = strconv.AppendInt(dst, wholeSeconds(s.Wait), 10)
	}
	dst = append(append(dst, ','), s.Outlook.JSON...)
	if proof := s.Proof(); proof.SeedHash != "" {
		dst = append(append(dst, `,"draw":{"seed_hash":"`...), proof.SeedHash...)
		dst = strconv.AppendInt(append(dst, `","number":`...), s.Token.Number, 10)
		if proof.Seed != "" {
			dst = append(append(dst, `,"seed":"`...), proof.Seed...)
			dst = strconv.AppendInt(append(dst, `","entrants":`...), proof.Entrants, 10)
		}
		dst = append(dst, '}')
	}
	return append(dst, "}\n"...)
}

// wholeSeconds rounds up.
func wholeSeconds(d time.Duration) int64 { return int64((d + time.Second - 1) / time.Second) }
