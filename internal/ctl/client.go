// Package ctl is the admin API from a shell: it makes the calls, and shows the answers as tables or JSON.
//
// It knows the API only as a client does, and nothing of flags. Start with Session in session.go;
// each of the other files shows one kind of resource.
package ctl

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"
)

const (
	dialTimeout = 5 * time.Second
	// answerTimeout is longer than the gateway allows itself for any call.
	answerTimeout = 40 * time.Second
	maxAnswer     = 64 << 20
)

// Client calls one gateway.
type Client struct {
	base, token string
	transport   *http.Transport
}

// NewClient takes HOST:PORT, or a URL for a gateway behind TLS or under a path.
func NewClient(address, token string) (*Client, error) {
	if !strings.Contains(address, "://") {
		address = "http://" + address
	}
	u, err := url.Parse(address)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" || u.User != nil || strings.ContainsAny(address, "?#") {
		return nil, Usagef("the admin address cannot be used; write HOST:PORT or an http or https URL, with no password or query")
	}
	if token = strings.TrimSpace(token); strings.ContainsFunc(token, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return nil, Usagef("the token holds a space or a character outside ASCII; give the token alone, without Bearer")
	}
	// A bare transport follows no redirect and uses no proxy, so the token goes only to the given address.
	transport := &http.Transport{
		DialContext:         (&net.Dialer{Timeout: dialTimeout}).DialContext,
		TLSHandshakeTimeout: dialTimeout,
	}
	return &Client{strings.TrimRight(u.String(), "/"), token, transport}, nil
}

// Patch is a JSON merge patch, in which nil gives a setting back to the file.
type Patch map[string]any

type call struct {
	method, path string
	query        url.Values
	body         Patch
}

func get(segments ...string) call { return send(http.MethodGet, nil, segments...) }

// send escapes each segment, dots too, so that no name can lead to another call.
func send(method string, body Patch, segments ...string) call {
	path := "/api/v1"
	for _, segment := range segments {
		if segment == "." || segment == ".." {
			path += "/" + strings.Repeat("%2E", len(segment))
		} else {
			path += "/" + url.PathEscape(segment)
		}
	}
	return call{method: method, path: path, body: body}
}

// open returns the body of a 2xx answer, and a Failure for anything else.
func (c *Client) open(ctx context.Context, what call) (io.ReadCloser, error) {
	var body []byte
	if what.body != nil {
		body, _ = json.Marshal(what.body) // holds only text, numbers and lists of them
	}
	request, err := http.NewRequestWithContext(ctx, what.method, c.base+what.path, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.URL.RawQuery = what.query.Encode()
	request.Header.Set("Authorization", "Bearer "+c.token)
	if body != nil {
		request.Header.Set("Content-Type", "application/json")
	}
	response, err := c.transport.RoundTrip(request)
	if err != nil {
		return nil, c.noAnswer(what, err)
	}
	if response.StatusCode/100 != 2 {
		defer response.Body.Close()
		return nil, c.refused(response)
	}
	return response.Body, nil
}

// read makes the call, decodes its answer into answer, and returns the text as it came.
func read[T any](ctx context.Context, c *Client, what call, answer *T) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, answerTimeout)
	defer cancel()
	body, err := c.open(ctx, what)
	if err != nil {
		return nil, err
	}
	defer body.Close()
	text, err := io.ReadAll(io.LimitReader(body, maxAnswer))
	if err != nil {
		return nil, c.noAnswer(what, err)
	}
	if err := json.Unmarshal(text, answer); err != nil {
		return nil, c.notAdminAPI("answered, but not as the admin API does")
	}
	return text, nil
}

// download copies an answer of any length, and gives up on one that sends nothing for stallTimeout.
func (c *Client) download(ctx context.Context, what call, stallTimeout time.Duration, to io.Writer) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	stalled := time.AfterFunc(stallTimeout, func() { cancel(context.DeadlineExceeded) })
	defer stalled.Stop()
	body, err := c.open(ctx, what)
	if err != nil {
		return err
	}
	defer body.Close()
	for buffer := make([]byte, 32<<10); ; stalled.Reset(stallTimeout) {
		n, err := body.Read(buffer)
		stalled.Stop() // a pager that is not reading is no fault of the gateway's
		if _, err := to.Write(buffer[:n]); err != nil {
			return err
		}
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return failuref(ExitNoAnswer, "the download was interrupted (%v), so the output is incomplete; run the command again", err)
		}
	}
}
