package script

import (
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v4"
	"golang.org/x/net/http/httpguts"

	"github.com/stockgate/stockgate/internal/rehearse/exchange"
	"github.com/stockgate/stockgate/internal/rehearse/har"
)

// MaxSteps bounds a checkout.
const MaxSteps = 200

// bodyTypes gives the content type that each key for a body stands for.
func bodyTypes() map[string]string {
	return map[string]string{"form": exchange.FormType, "json": exchange.JSONType, "multipart": exchange.MultipartType, "body": ""}
}

// Read takes a script's YAML in UTF-8. Its errors have a line, and quote no value.
func Read(text []byte) (*Script, error) {
	var file yaml.Node
	if err := yaml.Unmarshal(text, &file); err != nil {
		line := ""
		if found := regexp.MustCompile(`(?:line |\bL)(\d+)`).FindAllStringSubmatch(err.Error(), -1); found != nil {
			line = "line " + found[len(found)-1][1] + ": "
		}
		return nil, errors.New(line + "this is neither a HAR file nor valid YAML; indent with plain spaces, and put quotes around a value that starts with {")
	}
	if len(file.Content) == 0 {
		return nil, errors.New("it is empty; give a HAR file, or a script that --save wrote")
	}
	r, s := new(reader), &Script{Values: map[string][]Source{}}
	r.each(file.Content[0], func(key string, at, value *yaml.Node) {
		switch strings.ToLower(key) {
		case "site":
			site, target, ok := har.SplitURL(r.text(value))
			if !ok || target != "/" {
				r.fail(value, "site is the shop's address without a path, as in https://shop.example")
			}
			s.Site = site
		case "headers":
			s.Header = r.headers(value)
		case "values":
			r.each(value, func(name string, at, sources *yaml.Node) { s.Values[r.name(name, at)] = r.sources(sources) })
		case "steps":
			s.Steps = r.steps(value)
		case "spellings":
			s.Spellings = r.steps(value)
		default:
			r.fail(at, "a script has only the keys site, headers, values, steps and spellings")
		}
	})
	if r.err != nil {
		return nil, r.err
	}
	order := s.OrderStep()
	if order < 0 || slices.ContainsFunc(s.Steps[order+1:], func(step Step) bool { return step.Order }) {
		return nil, errors.New("exactly one step must have order: true; mark the request after which the order exists at the shop")
	}
	return s, nil
}

// reader keeps the first mistake, so that the code above need not stop at each.
type reader struct{ err error }

func (r *reader) fail(at *yaml.Node, format string, args ...any) {
	if r.err == nil {
		r.err = fmt.Errorf("line %d: %s", at.Line, fmt.Sprintf(format, args...))
	}
}

func resolve(n *yaml.Node) *yaml.Node {
	if n.Kind == yaml.AliasNode {
		return n.Alias
	}
	return n
}

func (r *reader) each(mapping *yaml.Node, visit func(key string, at, value *yaml.Node)) {
	mapping = resolve(mapping)
	if mapping.Kind != yaml.MappingNode {
		r.fail(mapping, "keys with values are expected here, as in a script that --save wrote")
		return
	}
	seen := map[string]bool{}
	for i := 0; i+1 < len(mapping.Content) && r.err == nil; i += 2 {
		at := mapping.Content[i]
		key := r.text(at)
		if seen[strings.ToLower(key)] {
			r.fail(at, "this key is given twice; remove one")
		}
		seen[strings.ToLower(key)] = true
		visit(key, at, resolve(mapping.Content[i+1]))
	}
}

func (r *reader) text(n *yaml.Node) string {
	if n = resolve(n); n.Kind != yaml.ScalarNode {
		r.fail(n, "text is expected here; put single quotes around a value that starts with { or [")
	}
	return n.Value
}

func (r *reader) flag(n *yaml.Node) bool {
	switch strings.ToLower(r.text(n)) {
	case "true", "yes", "on":
		return true
	case "false", "no", "off":
	default:
		r.fail(n, "write true or false")
	}
	return false
}

func (r *reader) name(name string, at *yaml.Node) string {
	if placeholder.ReplaceAllString("{{"+name+"}}", "$1") != name {
		r.fail(at, "a value's name has only letters, digits and _")
	}
	return strings.ToLower(name)
}

func (r *reader) headers(n *yaml.Node) map[string]string {
	header := map[string]string{}
	r.each(n, func(name string, at, value *yaml.Node) {
		if !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(r.text(value)) {
			r.fail(at, "a header has a name without spaces, and a value of one line")
		}
		header[http.CanonicalHeaderKey(name)] = r.text(value)
	})
	return header
}

func (r *reader) source(n *yaml.Node) Source {
	source, err := parseSource(r.text(n))
	if err != nil {
		r.fail(n, "%v", err)
	}
	return source
}

func (r *reader) sources(n *yaml.Node) []Source {
	if n.Kind != yaml.SequenceNode {
		return []Source{r.source(n)}
	}
	const maxSources = 8
	if len(n.Content) == 0 || len(n.Content) > maxSources {
		r.fail(n, "a value has from 1 to %d sources", maxSources)
		return nil
	}
	var sources []Source
	for _, source := range n.Content {
		sources = append(sources, r.source(source))
	}
	return sources
}

func (r *reader) steps(n *yaml.Node) (steps []Step) {
	if n.Kind != yaml.SequenceNode || len(n.Content) > MaxSteps {
		r.fail(n, "a list of at most %d requests is expected here", MaxSteps)
		return nil
	}
	for _, step := range n.Content {
		steps = append(steps, r.step(step))
	}
	return steps
}

func (r *reader) step(n *yaml.Node) Step {
	var step Step
	bodyKey := ""
	r.each(n, func(key string, at, value *yaml.Node) {
		switch key = strings.ToLower(key); key {
		case "request":
			method, target, _ := strings.Cut(strings.TrimSpace(r.text(value)), " ")
			step.Method, step.Target = strings.ToUpper(method), strings.TrimSpace(target)
			if !httpguts.ValidHeaderFieldName(method) || !strings.HasPrefix(step.Target, "/") || strings.ContainsAny(step.Target, "\r\n\t") {
				r.fail(value, "a request is a method and a path, as in POST /checkout; it always goes to the gateway, so it has no host")
			}
		case "page":
			step.Page = r.flag(value)
		case "order":
			step.Order = r.flag(value)
		case "stay":
			step.Stay = r.flag(value)
		case "once":
			step.Once = r.flag(value)
		case "status":
			step.Status, _ = strconv.Atoi(r.text(value))
			if step.Status < 200 || step.Status > 599 {
				r.fail(value, "a status is a number from 200 to 599")
			}
		case "headers":
			step.Header = r.headers(value)
		case "form", "json", "multipart", "body":
			if bodyKey != "" {
				r.fail(at, "a step has only one of form, json, multipart and body")
			}
			bodyKey, step.Body = key, r.text(value)
		case "find":
			step.Find = map[string]Source{}
			r.each(value, func(name string, at, from *yaml.Node) {
				source := r.source(from)
				if source == Random || source == Secret {
					r.fail(from, "random and secret are not in a reply; move this line to values")
				}
				step.Find[r.name(name, at)] = source
			})
		default:
			r.fail(at, "a step has only the keys request, page, order, stay, once, headers, form, json, multipart, body, status and find")
		}
	})
	if step.Method == "" {
		r.fail(n, "this step has no request; add a line such as request: GET /cart")
	}
	if implied := bodyTypes()[bodyKey]; implied != "" && step.Header["Content-Type"] == "" {
		step.Request = step.With("Content-Type", implied)
	}
	if bodyKey != "body" { // a block of YAML ends with a line break, which would spoil a form's last value
		step.Body = strings.TrimSuffix(step.Body, "\n")
	}
	return step
}
