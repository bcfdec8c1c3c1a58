package config

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/stockgate/stockgate/internal/config/decode"
)

// Call is a request that the gateway makes of the shop, with {NAME} for each parameter.
type Call struct {
	Upstream string `yaml:"upstream" required:"NAME"`
	// One of Post, Put, Patch, Delete and Get is set, to a path and query.
	Post    string            `yaml:"post"`
	Put     string            `yaml:"put"`
	Patch   string            `yaml:"patch"`
	Delete  string            `yaml:"delete"`
	Get     string            `yaml:"get"`
	Headers map[string]string `yaml:"headers" max:"64"`
	Body    string            `yaml:"body"`
}

// BodyFormat says how a parameter is escaped in a body.
type BodyFormat string

// The formats. Any other body takes no parameters.
const (
	JSONBody BodyFormat = "application/json"
	FormBody BodyFormat = "application/x-www-form-urlencoded"
)

// Target is the method, and the path with its query.
func (c *Call) Target() (method, target string) {
	for _, m := range [][2]string{{"POST", c.Post}, {"PUT", c.Put}, {"PATCH", c.Patch}, {"DELETE", c.Delete}} {
		if m[1] != "" {
			return m[0], m[1]
		}
	}
	return "GET", c.Get
}

// Format goes by the Content-Type header, or without one by how the body starts.
func (c *Call) Format() BodyFormat {
	for name, value := range c.Headers {
		switch value = strings.ToLower(value); {
		case !strings.EqualFold(name, "Content-Type"):
		case strings.Contains(value, "json"):
			return JSONBody
		case strings.HasPrefix(value, string(FormBody)):
			return FormBody
		default:
			return ""
		}
	}
	if body := strings.TrimSpace(c.Body); strings.HasPrefix(body, "{") || strings.HasPrefix(body, "[") {
		return JSONBody
	}
	return FormBody
}

func (c *Call) needs() []string {
	_, target := c.Target()
	names := append(ParseTemplate(target).names(), ParseTemplate(c.Body).names()...)
	for _, name := range slices.Sorted(maps.Keys(c.Headers)) {
		names = append(names, ParseTemplate(c.Headers[name]).names()...)
	}
	return names
}

func (c *Call) Check(at *decode.Place, cfg *Config) {
	c.checkRequest(at, cfg, "post", "put", "patch", "delete", "get")
	given := []string{"order_id", "hold_id", "buyer", "sku", "since"}
	for _, name := range c.needs() {
		if !slices.Contains(given, name) && !at.HasError {
			at.KeyErrorf("{%s} is not known here; %s", name, decode.Suggest(name, given))
		}
	}
}

func (c *Call) checkRequest(at *decode.Place, cfg *Config, methods ...string) {
	resolve(at.Key("upstream"), c.Upstream, "upstreams", cfg.Upstreams)
	first := ""
	for _, key := range methods {
		switch target := at.Key(key); {
		case !target.Given:
		case first != "":
			target.KeyErrorf("cannot go with %s; keep one", first)
		default:
			first = key
			checkTarget(target)
		}
	}
	if first == "" && !at.HasError {
		at.KeyErrorf("does not say what to request; add %s, as in %s: /api/orders", decode.JoinOr(methods), methods[0])
	}
	checkHeaders(at.Key("headers"), c.Headers)
	c.checkBody(at.Key("body"), first)
}

// checkHeaders is for the headers of a request that the gateway makes itself.
func checkHeaders(at *decode.Place, headers map[string]string) {
	for _, name := range slices.Sorted(maps.Keys(headers)) {
		switch header := at.Key(name); {
		case !isToken(name) || isFraming(name):
			header.KeyErrorf("is not a header that can be set; remove it")
		case strings.ContainsFunc(headers[name], decode.IsInvisible):
			header.Errorf("holds a line break or control character; keep it to one line")
		}
	}
}

func checkTarget(at *decode.Place) {
	switch filled := ParseTemplate(at.Text).with("0"); {
	case !at.Valid():
	case !strings.HasPrefix(at.Text, "/") || strings.ContainsFunc(at.Text, func(r rune) bool { return r <= ' ' || r > '~' || r == '#' }):
		at.Errorf("is not a path to request; start it with / and percent-escape spaces, as in /api/cart")
	case strings.ContainsAny(filled, "{}"):
		at.Errorf("has a brace out of place; write {NAME} with letters, digits and _, or %%7B and %%7D for plain braces")
	}
}

func (c *Call) checkBody(at *decode.Place, method string) {
	switch body := ParseTemplate(c.Body); {
	case !at.Valid() || c.Body == "":
	case method == "get":
		at.KeyErrorf("a get has no body; use post, or remove it")
	case c.Format() == JSONBody && !json.Valid([]byte(body.with("0"))):
		at.Errorf(`is not valid JSON; write it like '{"id": "{order_id}"}'`)
	case c.Format() == "" && len(body.names()) > 0:
		at.Errorf("parameters can be escaped only in JSON and forms; change Content-Type, or move them to the path")
	}
}
