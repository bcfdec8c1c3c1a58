package challenge

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
	"time"

	"go.uber.org/zap"
	"golang.org/x/time/rate"

	"github.com/stockgate/stockgate/internal/config"
)

const (
	maxRemoteResponse = 16 << 10 // of a visitor's response, where the provider names no limit
	maxRemoteReply    = 64 << 10 // of a provider's body, and of its headers
	maxRemoteWords    = 200      // of a provider's own words in an error
)

// protocol is what differs between outside providers.
type protocol interface {
	// ask turns a visitor's response into the form to post. It fails with ErrWrong for what no widget would send.
	ask(response string, client netip.Addr) (form url.Values, solution string, err error)
	// judge reads the provider's reply: nil for a yes, ErrWrong for the visitor's failure, or else the provider's problem.
	judge(reply []byte) error
}

// remote asks an outside provider, once: a response can be verified only once, so a second try would blame the visitor.
type remote struct {
	config   *config.Captcha
	protocol protocol
	url      string
	client   *http.Client
	slots    chan struct{}
	log      *zap.Logger
	logging  rate.Sometimes
	failures failures
}

// newRemote builds the provider of any captcha but the built-in one. It calls nobody.
func newRemote(c *config.Captcha, log *zap.Logger) provider {
	p, usualURL := protocolOf(c)
	return &remote{
		config:   c,
		protocol: p,
		url:      cmp.Or(c.VerifyURL, usualURL),
		slots:    make(chan struct{}, c.MaxInFlight),
		log:      log,
		logging:  rate.Sometimes{Interval: time.Second},
		client: &http.Client{
			// A redirect would take the secret to a place that the operator did not name.
			CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
			Transport: &http.Transport{
				Proxy:                  http.ProxyFromEnvironment,
				TLSHandshakeTimeout:    c.Timeout, // a dial outlives the call that began it
				MaxConnsPerHost:        c.MaxInFlight,
				MaxIdleConnsPerHost:    c.MaxInFlight,
				IdleConnTimeout:        30 * time.Second, // also ends the connections that a reload leaves behind
				MaxResponseHeaderBytes: maxRemoteReply,
			},
		},
	}
}

func protocolOf(c *config.Captcha) (p protocol, usualURL string) {
	switch c.Provider {
	case config.Turnstile:
		return siteverify{config: c, maxResponse: 2048}, "https://challenges.cloudflare.com/turnstile/v0/siteverify"
	case config.HCaptcha:
		return siteverify{config: c, maxResponse: maxRemoteResponse, sendsSiteKey: true}, "https://api.hcaptcha.com/siteverify"
	case config.ReCaptcha:
		return siteverify{config: c, maxResponse: maxRemoteResponse, scored: true}, "https://www.google.com/recaptcha/api/siteverify"
	default:
		return geetest{config: c}, "https://gcaptcha4.geetest.com/validate"
	}
}

func (r *remote) Verify(ctx context.Context, response string, client netip.Addr) (string, error) {
	form, solution, err := r.protocol.ask(response, client)
	if err != nil {
		return "", err
	}
	err = r.consult(ctx, form)
	if err == nil {
		r.failures.clear()
		return solution, nil
	}
	if !errors.Is(err, ErrWrong) {
		r.failures.add(err)
		r.logging.Do(func() {
			r.log.Error("the captcha provider cannot verify, so no token is given",
				zap.String("provider", r.config.Provider), zap.Error(err))
		})
	}
	return "", err
}

func (r *remote) consult(ctx context.Context, form url.Values) error {
	select {
	case r.slots <- struct{}{}:
		defer func() { <-r.slots }()
	default:
		return fmt.Errorf("%d calls are waiting for it already; raise max_in_flight if it is healthy", cap(r.slots))
	}
	ctx, cancel := context.WithTimeout(ctx, r.config.Timeout)
	defer cancel()
	status, reply, err := r.post(ctx, form)
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		return fmt.Errorf("it gave no whole answer within the timeout of %s", r.config.Timeout)
	case err != nil:
		if withURL, ok := errors.AsType[*url.Error](err); ok {
			err = withURL.Err // verify_url may hold a password
		}
		return fmt.Errorf("the call failed: %s; check verify_url and the network", quoteRemote(r.config, err.Error()))
	case len(reply) > maxRemoteReply:
		return fmt.Errorf("its answer is over %d bytes; check verify_url", maxRemoteReply)
	case status == http.StatusOK:
		return r.protocol.judge(reply)
	case status == http.StatusBadRequest && json.Valid(reply):
		// A no may come with this status, and says whose fault it is. A yes counts only with 200.
		if err := r.protocol.judge(reply); err != nil {
			return err
		}
	}
	return fmt.Errorf("it answered with status %d; check verify_url, the account's quota and the provider's health", status)
}

func (r *remote) post(ctx context.Context, form url.Values) (status int, reply []byte, err error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, r.url, strings.NewReader(form.Encode()))
	if err != nil {
		return 0, nil, err
	}
	req.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	resp, err := r.client.Do(req)
	if err != nil {
		return 0, nil, err
	}
	defer resp.Body.Close()
	reply, err = io.ReadAll(io.LimitReader(resp.Body, maxRemoteReply+1))
	return resp.StatusCode, reply, err
}

// quoteRemote makes a provider's words fit for a log: short, and without the secret, should it echo the form.
func quoteRemote(c *config.Captcha, words string) string {
	words = strings.NewReplacer(c.Secret, "[secret]", url.QueryEscape(c.Secret), "[secret]").Replace(words)
	return fmt.Sprintf("%.*q", maxRemoteWords, words)
}
