package alarm

import (
	"bytes"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"syscall"
	"time"

	"go.uber.org/zap"

	"github.com/stockgate/stockgate/internal/config"
	"github.com/stockgate/stockgate/internal/sleep"
)

const (
	maxWaiting = 1000
	maxTries   = 5
	// stopGrace is the time that waiting messages get when the gateway stops.
	stopGrace = 2 * time.Second
)

// webhook posts messages one at a time, so that an alarm's end does not overtake its start.
type webhook struct {
	config *config.Alarms
	client *http.Client
	log    *zap.Logger
	queue  chan message
	// firstWait doubles after each try.
	firstWait time.Duration
}

func newWebhook(c *config.Alarms, log *zap.Logger) *webhook {
	client := &http.Client{
		Timeout:   c.Timeout,
		Transport: &http.Transport{Proxy: http.ProxyFromEnvironment, DisableKeepAlives: true},
		// A redirect would take the headers, which are secrets, to wherever it points.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	return &webhook{config: c, client: client, log: log, queue: make(chan message, maxWaiting), firstWait: time.Second}
}

// send never waits.
func (h *webhook) send(m message) {
	select {
	case h.queue <- m:
	default:
		h.giveUp(m, "too many messages are waiting")
	}
}

// run returns when the queue is closed and empty.
func (h *webhook) run(ctx context.Context) {
	sending, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(stopGrace, cancel) })()
	for m := range h.queue {
		h.deliver(sending, m)
	}
}

func (h *webhook) deliver(ctx context.Context, m message) {
	body, _ := json.Marshal(m)
	for try, wait := 1, h.firstWait; ; try, wait = try+1, 2*wait {
		failure, final := h.post(ctx, body)
		if failure == "" {
			return
		}
		if final || try == maxTries || ctx.Err() != nil {
			h.giveUp(m, failure)
			return
		}
		sleep.For(ctx, wait)
	}
}

func (h *webhook) giveUp(m message, cause string) {
	h.log.Error("an alarm did not reach the webhook; check alarms.webhook and alarms.headers",
		zap.String("kind", m.Kind), zap.String("event", string(m.Event)), zap.String("cause", cause))
}

// post says why the message was not taken, and whether another try would fail in the same way.
func (h *webhook) post(ctx context.Context, body []byte) (failure string, final bool) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, h.config.Webhook, bytes.NewReader(body))
	if err != nil {
		return "the URL is not valid", true
	}
	request.Header.Set("Content-Type", "application/json")
	for name, value := range h.config.Headers {
		request.Header.Set(name, value)
	}
	reply, err := h.client.Do(request)
	if err != nil {
		return describe(err), false
	}
	_ = reply.Body.Close()
	status := reply.StatusCode
	if status/100 == 2 {
		return "", true
	}
	return fmt.Sprint("it answered with status ", status), status < 500 && status != http.StatusTooManyRequests && status != http.StatusRequestTimeout
}

// describe never uses the error's own text, which quotes the URL or its host. Either may be the secret.
func describe(err error) string {
	var (
		name        *net.DNSError
		certificate *tls.CertificateVerificationError
		system      syscall.Errno
		network     net.Error
	)
	switch {
	case errors.Is(err, context.Canceled):
		return "the gateway stopped"
	case errors.As(err, &name):
		return "its host name could not be resolved"
	case errors.As(err, &certificate):
		return "its certificate is not trusted"
	case errors.As(err, &system):
		return system.Error()
	case errors.As(err, &network) && network.Timeout():
		return "it did not answer within alarms.timeout"
	}
	return "it gave no valid HTTP answer"
}
