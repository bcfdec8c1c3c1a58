package alarm

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"github.com/stockgate/stockgate/internal/config"
	"github.com/stockgate/stockgate/internal/fleet"
)

func TestWebhookTries(t *testing.T) {
	const hangUp = 0
	for _, c := range []struct {
		name    string
		answers []int // the last repeats
		tries   int
		lost    bool
	}{
		{"until it is taken", []int{503, 429, hangUp, 204}, 4, false},
		{"only so often", []int{hangUp}, maxTries, true},
		{"not after a refusal", []int{403}, 1, true},
		{"nowhere else", []int{307}, 1, true},
	} {
		t.Run(c.name, func(t *testing.T) {
			var tries atomic.Int64
			server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
				status := c.answers[min(int(tries.Add(1)), len(c.answers))-1]
				if status == hangUp {
					panic(http.ErrAbortHandler)
				}
				w.Header().Set("Location", "/elsewhere")
				w.WriteHeader(status)
			}))
			defer server.Close()
			core, logs := observer.New(zap.DebugLevel)
			h := newWebhook(&config.Alarms{Webhook: server.URL + "/s3cret", Timeout: time.Minute}, zap.New(core))
			h.firstWait = time.Millisecond
			h.deliver(t.Context(), message{})
			if int(tries.Load()) != c.tries || (logs.Len() > 0) != c.lost {
				t.Errorf("%d tries, want %d; logged %v", tries.Load(), c.tries, logs.All())
			}
			if log := fmt.Sprint(logs.All()); strings.Contains(log, "s3cret") || strings.Contains(log, "127.0.0.1") {
				t.Errorf("the log shows the URL: %s", log)
			}
		})
	}
}

func TestTextFromTheShopIsEscaped(t *testing.T) {
	m := newMessage(fleet.Alarm{Kind: "unlisted_status", Sale: "launch", Message: "<!channel> @all"}, started, "g", time.Now())
	if want := "Stockgate alarm unlisted_status started, sale launch: &lt;!channel&gt; @\u200ball"; m.Text != want {
		t.Errorf("got %q, want %q", m.Text, want)
	}
}
