package lookup

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/valyala/fasthttp"

	"github.com/stockgate/stockgate/internal/config"
	"github.com/stockgate/stockgate/internal/request"
	"github.com/stockgate/stockgate/internal/shopreply"
	"github.com/stockgate/stockgate/upstream"
)

// call is the template of a request to the shop.
type call struct {
	pool         *upstream.Pool
	method       string
	target, body config.Template
	format       config.BodyFormat
	headers      map[string]config.Template
}

// escape makes a value safe to follow the text before it, or reports false if it cannot.
type escape func(before, value string) (string, bool)

func newCall(c *config.Call, pools map[string]*upstream.Pool) *call {
	method, target := c.Target()
	made := &call{
		pool: pools[c.Upstream], method: method, format: c.Format(),
		target: config.ParseTemplate(target), body: config.ParseTemplate(c.Body), headers: map[string]config.Template{},
	}
	if c.Body != "" {
		made.headers["Content-Type"] = config.ParseTemplate(string(made.format))
	}
	for name, value := range c.Headers {
		made.headers[http.CanonicalHeaderKey(name)] = config.ParseTemplate(value)
	}
	return made
}

func (c *call) send(ctx context.Context, p Params, r *request.Request, forward []string) (_ *shopreply.Reply, err error) {
	q := &upstream.OwnRequest{Method: c.method, Header: make(map[string]string, len(c.headers)), For: r, Forward: forward}
	if q.Target, err = fill(c.target, p, inTarget); err != nil {
		return nil, err
	}
	inBody := percentEscaped
	if c.format == config.JSONBody {
		inBody = inJSON
	}
	if q.Body, err = fill(c.body, p, inBody); err != nil {
		return nil, err
	}
	for name, value := range c.headers {
		inValue := inHeader
		if name == "Cookie" {
			inValue = percentEscaped
		}
		if q.Header[name], err = fill(value, p, inValue); err != nil {
			return nil, err
		}
	}
	response := &fasthttp.Response{}
	if err := c.pool.Do(ctx, q, response); err != nil {
		return nil, err
	}
	return shopreply.New(response), nil
}

func statusError(reply *shopreply.Reply) error {
	return fmt.Errorf("the shop answered with status %d", reply.Status())
}

func fill(t config.Template, p Params, escaped escape) (string, error) {
	var text strings.Builder
	for _, piece := range t {
		text.WriteString(piece.Text)
		if piece.Param == "" {
			break
		}
		if p[piece.Param] == "" {
			return "", fmt.Errorf("%s %w", piece.Param, errNoParam)
		}
		value, ok := escaped(text.String(), p[piece.Param])
		if !ok {
			return "", badParam(piece.Param, "would change the meaning of the request")
		}
		text.WriteString(value)
	}
	return text.String(), nil
}

func percentEscaped(_, value string) (string, bool) {
	return strings.ReplaceAll(url.QueryEscape(value), "+", "%20"), true
}

// inTarget refuses dot segments in the path, since servers undo the escapes before they resolve them.
func inTarget(before, value string) (string, bool) {
	if !strings.Contains(before, "?") {
		segments := strings.FieldsFunc(value, func(c rune) bool { return c == '/' || c == '\\' || c == ';' })
		for _, segment := range segments {
			if segment == "." || segment == ".." {
				return "", false
			}
		}
		if len(segments) == 0 {
			return "", false
		}
	}
	return percentEscaped(before, value)
}

func inHeader(_, value string) (string, bool) {
	return value, !strings.ContainsFunc(value, unicode.IsControl)
}

// inJSON escapes a value inside a JSON string. Outside one, it writes a whole number as it is and quotes anything else.
func inJSON(before, value string) (string, bool) {
	quoted, err := json.Marshal(value)
	if err != nil || !utf8.ValidString(value) {
		return "", false
	}
	inString := false
	for i := 0; i < len(before); i++ {
		switch before[i] {
		case '\\':
			i++
		case '"':
			inString = !inString
		}
	}
	switch {
	case inString:
		return string(quoted[1 : len(quoted)-1]), true
	case strings.Trim(value, "0123456789") == "" && json.Valid([]byte(value)):
		return value, true
	}
	return string(quoted), true
}
