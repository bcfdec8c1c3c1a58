package page

import (
	"cmp"
	"strconv"
	"time"

	"github.com/valyala/fasthttp"

	"github.com/stockgate/stockgate/internal/refusal"
)

// Message is what a shopper is told of a refusal, in a sentence or two. It has none of the gateway's details.
func (w *Words) Message(refused *refusal.Refusal) string {
	if refused.Foreign && refused.Detail() != "" {
		return refused.Message
	}
	if refused.Case != refusal.Usual {
		return w.topics[refused.Case.Topic()].message
	}
	return w.topics[string(refused.Reason)].message
}

// WriteRefusal is Write for the page of a refusal. Its RetryAfter is the time that the page counts down.
func (l *Layout) WriteRefusal(ctx *fasthttp.RequestCtx, refused *refusal.Refusal, requestID []byte) {
	words := l.Words(ctx)
	topic := words.topics[topicOf(refused)]
	if refused.Foreign {
		topic.text = cmp.Or(refused.Detail(), topic.text)
	}
	icon, step := lookOf(refused)
	p := Page{ID: "refusal", Icon: icon, Heading: topic.heading, Text: topic.text, Policy: Policy{AnyAncestor: true}}

	body := make([]byte, 0, 1024)
	switch {
	case refused.CaptchaURL != "":
		body = appendLink(body, refused.CaptchaURL, words.Say("captcha_required.link"))
	case refused.RoomURL != "":
		body = appendLink(body, refused.RoomURL, words.Say("waiting.link"))
	case refused.Location != "":
		body = appendLink(body, refused.Location, words.Say("in_progress.link"))
	case step != leave:
		p.Scripts = l.refusalScripts
		body = appendWait(body, words, refused)
		// Only a GET is repeated. To reload a form's reply would post it again as if from this site, whoever sent it.
		if step == tryAgain && ctx.IsGet() {
			body = appendButton(body, "again", words.Say("retry"))
		} else {
			body = appendButton(body, "back", words.Say("back"))
		}
	}
	body = AppendText(append(body, `<p class="note">`...), words.Say("reference"))
	body = append(append(body, " <code>"...), refused.Reason...)
	body = append(append(body, ' '), requestID...)
	p.Body = Markup(append(body, "</code></p>"...))
	l.Write(ctx, &p)
}

func topicOf(refused *refusal.Refusal) string {
	if refused.Reason == refusal.SoldOut && refused.Starts != 0 {
		return "sold_out.wave"
	}
	return cmp.Or(refused.Case.Topic(), string(refused.Reason))
}

// nextStep is what a page offers besides the link to the shop.
type nextStep uint8

const (
	leave nextStep = iota
	goBack
	tryAgain
)

func lookOf(refused *refusal.Refusal) (Icon, nextStep) {
	switch reason := refused.Reason; {
	case reason == refusal.InProgress && refused.Case == refusal.Usual: // waiting helps a script, but a shopper must not order again
		return Clock, leave
	case refused.Case == refusal.Misconfigured, refused.Case == refusal.UnknownCart: // the same request would fail again
		return Warning, leave
	case refused.RetryAfter > 0, reason == refusal.Waiting, reason == refusal.Paused, reason == refusal.Unavailable, reason == refusal.ShopUnreachable:
		return Clock, tryAgain
	case refused.Case == refusal.EmptyCart:
		return Warning, leave
	case reason == refusal.BadRequest, reason == refusal.TooLarge, reason == refusal.NotEnoughStock, refused.Case == refusal.QuantityOverLimit:
		return Warning, goBack
	case reason == refusal.SoldOut, reason == refusal.Ended, reason == refusal.BuyerLimit:
		return Bag, leave
	case reason == refusal.CaptchaRequired, reason == refusal.NoBuyer:
		return Shield, leave
	}
	return Warning, leave
}

// appendWait writes a time in UTC, or else a number of seconds. The script turns them into the shopper's own time, and counts down.
func appendWait(dst []byte, words *Words, refused *refusal.Refusal) []byte {
	if refused.RetryAfter <= 0 {
		return dst
	}
	dst = strconv.AppendInt(append(dst, `<div id="wait" data-milliseconds="`...), int64((refused.RetryAfter-1)/time.Millisecond)+1, 10)
	dst = append(dst, `"><p>`...)
	if refused.Starts == 0 {
		dst = AppendText(dst, words.Say("wait.for"))
		dst = strconv.AppendInt(append(dst, `</p><p id="left" class="figure" role="timer">`...), int64((refused.RetryAfter-1)/time.Second)+1, 10)
		dst = append(dst, " s"...)
	} else {
		label, starts := "wait.wave", time.Unix(refused.Starts, 0).UTC()
		if refused.Reason == refusal.NotStarted {
			label = "wait.starts"
		}
		dst = AppendText(dst, words.Say(label))
		dst = starts.AppendFormat(append(dst, `</p><p><time datetime="`...), time.RFC3339)
		dst = starts.AppendFormat(append(dst, `">`...), "2006-01-02 15:04:05 UTC")
		dst = AppendText(append(dst, `</time></p><p id="label" class="note" hidden>`...), words.Say("wait.left"))
		dst = append(dst, `</p><p id="left" class="figure" role="timer">`...)
	}
	dst = AppendText(append(dst, "</p></div>\n<p id=\"over\" role=\"status\" data-text=\""...), words.Say("wait.over"))
	return append(dst, "\"></p>\n"...)
}

func appendLink(dst []byte, address, label string) []byte {
	dst = AppendText(append(dst, `<a id="next" class="button" href="`...), address)
	return append(AppendText(append(dst, `">`...), label), "</a>\n"...)
}

// appendButton hides the button, since it does nothing without the script.
func appendButton(dst []byte, id, label string) []byte {
	dst = append(append(dst, `<button type="button" hidden id="`...), id...)
	return append(AppendText(append(dst, `">`...), label), "</button>\n"...)
}
