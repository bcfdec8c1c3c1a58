package admin

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"

	"go.uber.org/zap"
)

// problem is an RFC 9457 error, whose detail names the cause and the fix.
type problem struct {
	Type   string `json:"type"`
	Title  string `json:"title"`
	Status int    `json:"status"`
	Detail string `json:"detail"`
	// lacks names what the running config does not have, if that is the problem.
	lacks string
}

func (p *problem) Error() string { return p.Detail }

func problemf(status int, format string, args ...any) *problem {
	return &problem{Type: "about:blank", Title: http.StatusText(status), Status: status, Detail: fmt.Sprintf(format, args...)}
}

// answer is the one place where errors become replies. Any error that is not a problem is taken as a failure of the ledger.
func (a *api) answer(call func(http.ResponseWriter, *http.Request) error) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Cache-Control", "no-store")
		w.Header().Set("X-Content-Type-Options", "nosniff")
		err := call(w, r)
		if err == nil {
			return
		}
		var p *problem
		if !errors.As(err, &p) {
			a.Log.Warn("the ledger failed an admin call", zap.String("call", r.Pattern), zap.Error(err))
			w.Header().Set("Retry-After", "1")
			p = ledgerProblem(r.Method, err)
		}
		if p.lacks != "" {
			if refused := a.Gateway.Status().Config.Problems; len(refused) > 0 {
				p.Detail = fmt.Sprintf("the running config has no %s: the last reload was refused (%s)", p.lacks, refused[0])
			}
		}
		w.Header().Set("Content-Type", "application/problem+json")
		w.WriteHeader(p.Status)
		encode(w, p)
	})
}

// ledgerProblem never says that a change failed, because a commit can outlast the wait for it.
func ledgerProblem(method string, err error) *problem {
	if method == http.MethodGet || method == http.MethodHead {
		return problemf(http.StatusServiceUnavailable, "the ledger cannot be read (%v); check the database at ledger.url, then try again", err)
	}
	return problemf(http.StatusServiceUnavailable,
		"the ledger did not confirm the change, which may or may not have been made (%v); check the database at ledger.url, and look before you try again", err)
}

func writeJSON[T any](w http.ResponseWriter, body T) error {
	w.Header().Set("Content-Type", "application/json")
	encode(w, body)
	return nil
}

func encode[T any](w http.ResponseWriter, body T) {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ") // people read these through curl
	_ = encoder.Encode(body)    // fails only when the client has gone
}
