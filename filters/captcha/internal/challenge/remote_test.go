package challenge

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"net/url"
	"strings"
	"sync"
	"testing"
	"time"

	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"github.com/stockgate/stockgate/internal/config"
)

const (
	standInSecret = "s3cret/of+the&site"
	anyYes        = `{"success": true, "status": "success", "result": "success"}`

	// What a verdict must be. Any other text is part of the error that tells the operator.
	letIn        = "let in"
	visitorWrong = "the visitor's failure"
)

// standIn plays a provider on loopback, and holds the remote that calls it.
type standIn struct {
	*remote
	t      *testing.T
	server *httptest.Server
	logs   *observer.ObservedLogs
	forms  chan url.Values
}

func startStandIn(t *testing.T, c config.Captcha, answer http.HandlerFunc) *standIn {
	t.Helper()
	s := &standIn{t: t, forms: make(chan url.Values, 100)}
	s.server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if err := r.ParseForm(); err != nil || r.Method != http.MethodPost {
			t.Errorf("want a form POST, got %s (%v)", r.Method, err)
		}
		s.forms <- r.PostForm
		answer(w, r)
	}))
	t.Cleanup(s.server.Close)
	c.SiteKey, c.Secret, c.VerifyURL = "site", standInSecret, s.server.URL+"/verify?key=in-the-url"
	c.MinScore, c.MaxInFlight = 0.5, 2
	if c.Timeout == 0 {
		c.Timeout = time.Minute
	}
	core, logs := observer.New(zap.DebugLevel)
	s.remote, s.logs = newRemote(&c, zap.New(core)).(*remote), logs
	return s
}

func answering(status int, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}
}

// solved is a response that the provider's widget could give.
func (s *standIn) solved() string {
	if s.config.Provider == config.GeeTest {
		return geetestSolved
	}
	return "widget.token"
}

// gives checks the verdict on a response, and that only the operator's troubles are logged, without secrets.
func (s *standIn) gives(response, want string) (solution string) {
	s.t.Helper()
	solution, err := s.Verify(s.t.Context(), response, netip.MustParseAddr("::ffff:203.0.113.7"))
	got := fmt.Sprint(err)
	switch {
	case err == nil:
		got = letIn
	case errors.Is(err, ErrWrong):
		got = visitorWrong
	}
	if !strings.Contains(got, want) || (solution != "") != (err == nil) {
		s.t.Errorf("got %q with solution %q, want %q", got, solution, want)
	}
	var logged string
	for _, entry := range s.logs.All() {
		logged += fmt.Sprint(entry.ContextMap())
	}
	if quiet := want == letIn || want == visitorWrong; quiet == strings.Contains(logged, s.config.Provider) {
		s.t.Errorf("for %q the log has %q", want, logged)
	}
	if told := fmt.Sprint(err, logged); strings.Contains(told, "s3cret") || strings.Contains(told, "in-the-url") || len(told) > 1000 {
		s.t.Errorf("a secret or a flood in %.2000q", told)
	}
	return solution
}

func TestASickProviderLetsNobodyIn(t *testing.T) {
	echo := fmt.Sprintf("%s %s %s", standInSecret, url.QueryEscape(standInSecret), strings.Repeat("x", 5000))
	for _, provider := range []string{config.Turnstile, config.HCaptcha, config.ReCaptcha, config.GeeTest} {
		for name, c := range map[string]struct {
			answer http.HandlerFunc
			want   string
		}{
			"healthy":         {answering(200, anyYes), letIn},
			"empty":           {answering(200, ""), "check verify_url"},
			"a page":          {answering(200, "<html>success</html>"), "check verify_url"},
			"null":            {answering(200, "null"), "check verify_url"},
			"no verdict":      {answering(200, `{"status": "success"}`), "check verify_url"},
			"other types":     {answering(200, `{"success": "true", "result": true}`), "check verify_url"},
			"trailing text":   {answering(200, anyYes+"{}"), "check verify_url"},
			"too long":        {answering(200, anyYes+strings.Repeat(" ", maxRemoteReply)), "over 65536 bytes"},
			"yes with 400":    {answering(400, anyYes), "status 400"},
			"yes with 500":    {answering(500, anyYes), "status 500"},
			"over its quota":  {answering(429, `{"success": false, "result": "fail"}`), "status 429"},
			"echoes the form": {answering(200, fmt.Sprintf(`{"success": false, "error-codes": [%q], "status": "error", "msg": %[1]q}`, echo)), "[secret] [secret]"},
			"hangs up":        {func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }, "the call failed"},
			"redirects":       {http.RedirectHandler("/elsewhere", http.StatusTemporaryRedirect).ServeHTTP, "status 307"},
			"huge headers": {func(w http.ResponseWriter, _ *http.Request) {
				w.Header().Set("Padding", strings.Repeat("x", 2*maxRemoteReply))
				_, _ = io.WriteString(w, anyYes)
			}, "the call failed"},
		} {
			t.Run(provider+"/"+name, func(t *testing.T) {
				s := startStandIn(t, config.Captcha{Provider: provider}, c.answer)
				s.gives(s.solved(), c.want)
				if len(s.forms) != 1 {
					t.Errorf("it was called %d times, want once", len(s.forms))
				}
			})
		}
	}
}

func TestAProviderThatIsDownIsLoggedOnceASecond(t *testing.T) {
	s := startStandIn(t, config.Captcha{Provider: config.Turnstile}, func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) })
	began := time.Now()
	for range 20 {
		s.gives(s.solved(), "the call failed")
	}
	if most := 1 + int(time.Since(began)/time.Second); s.logs.Len() > most {
		t.Errorf("%d lines were logged, want at most %d", s.logs.Len(), most)
	}
}

func TestTheTimeoutCoversAProvidersWholeAnswer(t *testing.T) {
	for _, startsAnswering := range []bool{false, true} {
		s := startStandIn(t, config.Captcha{Provider: config.HCaptcha, Timeout: 50 * time.Millisecond}, func(w http.ResponseWriter, r *http.Request) {
			if startsAnswering {
				_, _ = io.WriteString(w, anyYes)
				w.(http.Flusher).Flush()
			}
			<-r.Context().Done()
		})
		s.gives(s.solved(), "within the timeout of 50ms")
	}
}

func TestCallsToAProviderAreCapped(t *testing.T) {
	resume := make(chan struct{})
	s := startStandIn(t, config.Captcha{Provider: config.ReCaptcha}, func(w http.ResponseWriter, _ *http.Request) {
		<-resume
		_, _ = io.WriteString(w, anyYes)
	})
	passes := func() {
		if _, err := s.Verify(t.Context(), s.solved(), netip.Addr{}); err != nil {
			t.Errorf("a call under the cap: %v", err)
		}
	}
	var calls sync.WaitGroup
	for range 2 {
		calls.Go(passes)
		if form := <-s.forms; form.Has("remoteip") {
			t.Errorf("an unknown address was sent as %q", form.Get("remoteip"))
		}
	}
	s.gives(s.solved(), "raise max_in_flight")
	close(resume)
	calls.Wait()
	passes()
}

func TestEachProviderHasItsOwnURLByDefault(t *testing.T) {
	for provider, want := range map[string]string{
		config.Turnstile: "https://challenges.cloudflare.com/turnstile/v0/siteverify",
		config.HCaptcha:  "https://api.hcaptcha.com/siteverify",
		config.ReCaptcha: "https://www.google.com/recaptcha/api/siteverify",
		config.GeeTest:   "https://gcaptcha4.geetest.com/validate",
	} {
		// Built only: nothing is sent.
		if got := newRemote(&config.Captcha{Provider: provider}, zap.NewNop()).(*remote).url; got != want {
			t.Errorf("%s: got %s, want %s", provider, got, want)
		}
	}
}
