package reply

import (
	"bufio"
	"bytes"
	"io"
	"net/http"
	"reflect"
	"testing"
	"time"

	"github.com/valyala/fasthttp"

	"github.com/stockgate/stockgate/internal/config"
	"github.com/stockgate/stockgate/internal/page"
	"github.com/stockgate/stockgate/internal/refusal"
)

// onWire is a reply as a client reads it, without the headers that vary.
type onWire struct {
	status, body string
	header       http.Header
}

func readWire(t *testing.T, wire []byte) onWire {
	t.Helper()
	in := bufio.NewReader(bytes.NewReader(wire))
	reply, err := http.ReadResponse(in, nil)
	if err != nil {
		t.Fatalf("%q: %v", wire, err)
	}
	defer reply.Body.Close()
	body, err := io.ReadAll(reply.Body)
	if err != nil || in.Buffered() > 0 {
		t.Fatalf("%q has the wrong length: %v", wire, err)
	}
	reply.Header.Del("Date")
	if reply.Header.Get("Stockgate-Reason") == string(refusal.Busy) && reply.Header.Get("Retry-After") != "" {
		reply.Header.Set("Retry-After", "random")
	}
	return onWire{reply.Status, string(body), reply.Header}
}

func TestAPreparedReplyIsTheOneThatWriteMakes(t *testing.T) {
	replies := repliesOf(t, "", "")
	for _, reason := range refusal.Reasons() {
		usual := refusal.New(reason, "")
		withCaptcha, withRoom := usual, usual
		withCaptcha.CaptchaURL, withRoom.RoomURL = "/captcha", "/room"
		for _, refused := range []refusal.Refusal{
			usual, {Reason: reason}, usual.After(1500 * time.Millisecond), usual.As(refusal.BadQuantity), refusal.New(reason, `a "quote"`), withCaptcha, withRoom,
		} {
			for _, language := range []string{"", "zh-CN"} {
				ctx := accepting("application/json")
				ctx.Request.Header.Set("Accept-Language", language)
				wire, ok := replies.Append(nil, ctx, []byte(testID), &refused, "Date: today\r\n")
				if !ok {
					t.Fatalf("%+v is not prepared", refused)
				}
				replies.Write(ctx, []byte(testID), refused)
				if got, want := readWire(t, wire), readWire(t, []byte(ctx.Response.String())); !reflect.DeepEqual(got, want) {
					t.Errorf("got %+v, want %+v", got, want)
				}
			}
		}
	}
}

func TestOnlyTheBuiltInJSONIsPrepared(t *testing.T) {
	soldOut, queued := refusal.New(refusal.SoldOut, ""), refusal.Refusal{Reason: refusal.InProgress, Location: "/ticket"}
	for name, c := range map[string]struct {
		replies *Writer
		accept  string
		refused *refusal.Refusal
	}{
		"a page":             {repliesOf(t, "", ""), "TEXT/HTML", &soldOut},
		"a configured reply": {repliesOf(t, "", "default: {headers: {x-from: top}}"), "*/*", &soldOut},
		"a ticket":           {repliesOf(t, "", ""), "*/*", &queued},
		"a route with CORS":  {NewWriter(page.NewLayout(config.Pages{}), func(*fasthttp.RequestCtx) {}), "*/*", &soldOut},
	} {
		if wire, ok := c.replies.Append(nil, accepting(c.accept), []byte(testID), c.refused, ""); ok {
			t.Errorf("%s got %q", name, wire)
		}
	}
}
