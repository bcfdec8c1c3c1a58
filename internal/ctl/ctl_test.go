package ctl

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

func sessionWith(t *testing.T, handler http.HandlerFunc) (*Session, *strings.Builder) {
	t.Helper()
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	client, err := NewClient(server.URL, "secret")
	if err != nil {
		t.Fatal(err)
	}
	out := new(strings.Builder)
	return &Session{Client: client, Yes: true, Out: out, Err: io.Discard}, out
}

func fails(t *testing.T, err error, exit int, text string) {
	t.Helper()
	if f, ok := errors.AsType[*Failure](err); !ok || f.Exit != exit || !strings.Contains(f.Error(), text) {
		t.Errorf("got %#v, want exit %d and %q", err, exit, text)
	}
}

func TestATerminalObeysNothingThatABuyerWrote(t *testing.T) {
	s, out := sessionWith(t, func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, `{"id": "h", "buyer": "张三\u001b[2J\t\n\u009b\u202e"}`)
	})
	if err := s.Hold(t.Context(), "h"); err != nil || !strings.Contains(out.String(), ` 张三\x1b[2J\t\n\u009b\u202e `) {
		t.Errorf("got %q, %v", out, err)
	}
}

func TestANameStaysOneSegment(t *testing.T) {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /api/v1/holds/{id}", func(w http.ResponseWriter, r *http.Request) { fmt.Fprintf(w, `{"id": %q}`, r.PathValue("id")) })
	for _, name := range []string{"..", ".", "../status", "a b?c#d", "100%", "春"} {
		s, out := sessionWith(t, mux.ServeHTTP)
		if err := s.Hold(t.Context(), name); err != nil || !strings.Contains(out.String(), "\n"+name+" ") {
			t.Errorf("%s: got %q, %v", name, out, err)
		}
	}
}

func TestPagesAreFollowed(t *testing.T) {
	last := `{"holds": [{"id": "two"}], "results": [{"id": "two", "status": 409}], "next": ""}`
	s, out := sessionWith(t, func(w http.ResponseWriter, r *http.Request) {
		if body, _ := io.ReadAll(r.Body); r.URL.Query().Get("cursor") == "c" || strings.Contains(string(body), `"cursor":"c"`) {
			fmt.Fprint(w, last)
		} else {
			fmt.Fprint(w, `{"holds": [{"id": "one"}], "results": [{"id": "one", "status": 200}], "next": "c"}`)
		}
	})
	s.JSON = true
	for query, want := range map[string]string{"": "{[{one} {two}] }", "limit=1": "{[{one}] c}"} {
		out.Reset()
		values, _ := url.ParseQuery(query)
		var page struct {
			Holds []struct{ ID string }
			Next  string
		}
		err := errors.Join(s.Holds(t.Context(), values, false), json.Unmarshal([]byte(out.String()), &page))
		if err != nil || fmt.Sprint(page) != want {
			t.Errorf("%q: got %v, %v; want %s", query, page, err, want)
		}
	}
	fails(t, s.SettleState(t.Context(), "release", "launch", "unknown"), ExitRefused, "1 of 2 holds")
}

func TestAnExportThatBreaksOffFails(t *testing.T) {
	s, _ := sessionWith(t, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Length", "100")
		fmt.Fprint(w, "id,buyer\n")
	})
	fails(t, s.Holds(t.Context(), url.Values{}, true), ExitNoAnswer, "is incomplete")
}

func TestFailuresHaveTheirExitStatus(t *testing.T) {
	for _, c := range []struct {
		status, exit int
		body, text   string
	}{
		{401, ExitToken, `{"detail": "wrong"}`, "STOCKGATE_TOKEN"},
		{403, ExitToken, `{"detail": "may not"}`, "may not"},
		{422, ExitRefused, `{"detail": "not applied", "problems": ["f:1:1: \u001b"]}`, "not applied\nf:1:1: \\x1b"},
		{503, ExitNoAnswer, `{"detail": "the ledger"}`, "the ledger"},
		{200, ExitNoAnswer, `<html>`, "not the port that buyers use"},
		{302, ExitNoAnswer, ``, "answered 302"},
	} {
		s, _ := sessionWith(t, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Location", "/elsewhere")
			w.WriteHeader(c.status)
			fmt.Fprint(w, c.body)
		})
		fails(t, s.Reload(t.Context()), c.exit, c.text)
	}
	s, _ := sessionWith(t, func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) })
	fails(t, s.Reload(t.Context()), ExitNoAnswer, "may have been made")
}

// No client made here is used.
func TestTheTargetComesFromFlagThenFileThenEnvironment(t *testing.T) {
	path := filepath.Join(t.TempDir(), "gateway.yaml")
	text := `{admin: {listen: "0.0.0.0:1", token: "${ALL}", tokens: [{name: a, role: read, token: "${READ}"}, {name: b, role: operate, token: "${OPERATE}"}]},
  ledger: {url: "${NOT_IN_THIS_SHELL}"}}`
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	const shell = "STOCKGATE_ADMIN=127.0.0.1:2&STOCKGATE_TOKEN=env"
	for _, c := range []struct {
		target    Target
		env, want string
	}{
		{Target{}, "STOCKGATE_TOKEN=env", "http://127.0.0.1:9090 env"},
		{Target{}, shell, "http://127.0.0.1:2 env"},
		{Target{ConfigPath: path}, shell, "http://127.0.0.1:1 env"},
		{Target{ConfigPath: path}, shell + "&ALL=all&OPERATE=operate", "http://127.0.0.1:1 all"},
		{Target{ConfigPath: path}, "READ=read&OPERATE=operate", "http://127.0.0.1:1 operate"},
		{Target{Address: "https://127.0.0.1:3/gate/", Token: "flag", ConfigPath: path}, shell + "&ALL=all", "https://127.0.0.1:3/gate flag"},
		{Target{ConfigPath: path}, "", "no token in " + path},
		{Target{Address: "http://me:hunter2@127.0.0.1:3"}, shell, "the admin address cannot be used"},
	} {
		env, _ := url.ParseQuery(c.env)
		client, err := c.target.Client(func(name string) (string, bool) { return env.Get(name), env.Has(name) })
		got := fmt.Sprint(err)
		if err == nil {
			got = client.base + " " + client.token
		}
		if !strings.HasPrefix(got, c.want) {
			t.Errorf("%+v with %s: got %s, want %s", c.target, c.env, got, c.want)
		}
	}
}

func TestMoments(t *testing.T) {
	before, patch := time.Now().Truncate(time.Second), Patch{}
	if err := patch.Set("ends", "+10m", Moment); err != nil {
		t.Fatal(err)
	}
	if ends, _ := time.Parse(time.RFC3339, fmt.Sprint(patch["ends"])); ends.Before(before.Add(10*time.Minute)) || ends.After(time.Now().Add(10*time.Minute)) {
		t.Errorf("+10m is %v", patch["ends"])
	}
	for _, text := range []string{"2027-01-01T10:00:00", "10m", "", "+x"} {
		fails(t, patch.Set("ends", text, Moment), ExitUsage, "with its offset")
	}
}

func TestAQuantileIsItsBucket(t *testing.T) {
	for want, counts := range map[string][]uint64{"": {0, 0, 0}, "<=0.5ms": {99, 0, 1}, "<=10ms": {98, 1, 1}, ">10ms": {98, 0, 2}} {
		if got := quantile([]float64{0.5, 10}, counts, 0.99); got != want {
			t.Errorf("%v: got %q, want %q", counts, got, want)
		}
	}
}

// After a package is upgraded, the new ctl talks to the old gateway until that is restarted.
func TestWhatAnOlderGatewayDoesNotSayIsNotMadeUp(t *testing.T) {
	s, out := sessionWith(t, func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, `{"name": "per-ip", "deny": ["203.0.113.7"], "requests": {"won": 3}, "sales": [{"name": "launch", "starts": "2020-01-01T00:00:00Z"}]}`)
	})
	if err := errors.Join(s.Sales(t.Context()), s.Ban(t.Context(), "per-ip", "203.0.113.7"), s.Stats(t.Context())); err != nil {
		t.Fatal(err)
	}
	for _, untrue := range []string{"not_started", "not refused", "placed"} {
		if strings.Contains(out.String(), untrue) {
			t.Errorf("%q is in:\n%s", untrue, out)
		}
	}
}
