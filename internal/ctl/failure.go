package ctl

import (
	"bytes"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
)

// The exit statuses, which tell a script whether trying again can help.
const (
	ExitRefused  = 1
	ExitUsage    = 2
	ExitNoAnswer = 3
	ExitToken    = 4
)

// Failure is an error with an exit status. Its text is safe to print on a terminal.
type Failure struct {
	Exit int
	text string
}

func (f *Failure) Error() string { return f.text }

func failuref(exit int, format string, args ...any) error {
	return &Failure{exit, fmt.Sprintf(format, args...)}
}

// Usagef reports a command that was written wrongly. Nothing has been sent.
func Usagef(format string, args ...any) error { return failuref(ExitUsage, format, args...) }

func (c *Client) noAnswer(what call, err error) error {
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return failuref(ExitNoAnswer, "%s is not trusted (%s), so nothing was sent; use a name that its certificate has, and give its authority with --ca-file", c.base, escapeControls(err.Error()))
	}
	if _, ok := errors.AsType[tls.RecordHeaderError](err); ok {
		return failuref(ExitNoAnswer, "%s does not speak TLS, so nothing was sent; give --admin http://HOST:PORT, or restart a gateway whose file has gained admin.tls", c.base)
	}
	fix := "is the gateway running? Give its admin.listen with --admin, STOCKGATE_ADMIN or -c FILE"
	if op, ok := errors.AsType[*net.OpError](err); what.method != http.MethodGet && (!ok || op.Op != "dial") {
		fix = "the change may have been made all the same, so check before you repeat it"
	}
	return failuref(ExitNoAnswer, "no answer from %s (%s); %s", c.base, escapeControls(err.Error()), fix)
}

func (c *Client) notAdminAPI(did string) error {
	return failuref(ExitNoAnswer, "%s %s; give the gateway's admin.listen, not the port that buyers use", c.base, did)
}

func (c *Client) refused(response *http.Response) error {
	var problem struct {
		Detail   string
		Problems []string
	}
	text, _ := io.ReadAll(io.LimitReader(response.Body, maxAnswer)) // what is cut short is not JSON
	if bytes.HasPrefix(text, []byte("Client sent an HTTP request to an HTTPS server")) {
		return failuref(ExitNoAnswer, "%s speaks TLS; give --admin https://HOST:PORT, --ca-file FILE or -c FILE", strings.TrimPrefix(c.base, "http://"))
	}
	err := json.Unmarshal(text, &problem)
	if err != nil || problem.Detail == "" || response.Header.Get("Stockgate-Reason") != "" {
		return c.notAdminAPI(fmt.Sprintf("answered %d, and not as the admin API does", response.StatusCode))
	}
	exit := ExitRefused
	switch status := response.StatusCode; {
	case status == http.StatusUnauthorized:
		return failuref(ExitToken, "%s does not know this token; give one from its config with STOCKGATE_TOKEN, --token or -c FILE", c.base)
	case status == http.StatusForbidden:
		exit = ExitToken
	case status >= http.StatusInternalServerError:
		exit = ExitNoAnswer
	}
	lines := append([]string{problem.Detail}, problem.Problems...)
	for i := range lines {
		lines[i] = escapeControls(lines[i])
	}
	return &Failure{exit, strings.Join(lines, "\n")}
}
