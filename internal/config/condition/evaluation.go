package condition

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"
)

const (
	// budget bounds one test, in bytes read. It allows the largest body to be read several times.
	budget = 64 << 20
	// stepCost is charged for each access, and for each entry of a list or object.
	stepCost = 64
)

var (
	errNoBody  = errors.New("the reply has no body")
	errNotJSON = errors.New("the reply is not JSON")
	errCostly  = errors.New("the condition reads too much of the reply")
)

// Reply is what a condition is about.
type Reply interface {
	Status() int
	Header(name string) []byte
	// TextFor returns the body in UTF-8. It fails if the reply could contain these characters in an encoding that
	// cannot be read.
	TextFor(nonASCII string) ([]byte, error)
}

// Subject is a reply under test. Its JSON is parsed once, however many conditions ask.
type Subject struct {
	Reply  Reply
	parsed bool
	json   any
}

// evaluation is one test of one condition. Its methods are exported for expr to call.
type evaluation struct {
	subject  *Subject
	nonASCII string
	unescape *strings.Replacer
	budget   int
}

func (r *evaluation) Status() int { return r.subject.Reply.Status() }

func (r *evaluation) Header(name string) (string, error) {
	value := r.subject.Reply.Header(name)
	if r.nonASCII != "" && !utf8.Valid(value) {
		return "", fmt.Errorf("the header %.40s is not UTF-8, so only its ASCII can be read; keep the condition to ASCII", name)
	}
	return string(value), nil
}

func (r *evaluation) Body(optional bool) (any, error) {
	body, err := r.subject.Reply.TextFor(r.nonASCII)
	switch {
	case err != nil:
		return nil, err
	case len(body) > 0:
		return r.charge(r.unescape.Replace(string(body)))
	case optional:
		return nil, nil //nolint:nilnil // nil is a value to a condition
	}
	return nil, errNoBody
}

func (r *evaluation) JSON(optional bool) (any, error) {
	s := r.subject
	body, err := s.Reply.TextFor(r.nonASCII)
	if err != nil {
		return nil, err
	}
	if !s.parsed {
		s.parsed, s.json = true, parse(body)
	}
	if s.json == nil && !optional {
		return nil, errNotJSON
	}
	return r.charge(s.json)
}

func (r *evaluation) Field(of, key any, optional bool) (any, error) {
	value, found := field(of, key)
	if !found && !optional {
		return nil, fmt.Errorf("the reply has no field %.40v", fmt.Sprint(key))
	}
	return r.charge(value)
}

func field(of, key any) (value any, found bool) {
	switch of := of.(type) {
	case map[string]any:
		value, found = of[fmt.Sprint(key)]
	case []any:
		return entry(of, key)
	case []string: // from split
		return entry(of, key)
	}
	return value, found
}

func entry[T any](list []T, key any) (any, bool) {
	i, ok := key.(int)
	if i < 0 {
		i += len(list)
	}
	if !ok || i < 0 || i >= len(list) {
		return nil, false
	}
	return list[i], true
}

// charge takes a value's size off the budget, which stops nested loops over the reply.
func (r *evaluation) charge(value any) (any, error) {
	r.budget -= stepCost
	switch v := value.(type) {
	case string:
		r.budget -= len(v)
	case []any:
		r.budget -= stepCost * len(v)
	case map[string]any:
		r.budget -= stepCost * len(v)
	}
	if r.budget < 0 {
		return nil, errCostly
	}
	return value, nil
}

// parse gives nil for what is not JSON.
func parse(body []byte) any {
	decoder := json.NewDecoder(bytes.NewReader(body))
	decoder.UseNumber()
	var value any
	if !json.Valid(body) || decoder.Decode(&value) != nil {
		return nil
	}
	return withNumbers(value)
}

// withNumbers keeps whole numbers exact. One too long for 64 bits becomes its digits, as text.
func withNumbers(value any) any {
	switch v := value.(type) {
	case map[string]any:
		for key := range v {
			v[key] = withNumbers(v[key])
		}
	case []any:
		for i := range v {
			v[i] = withNumbers(v[i])
		}
	case json.Number:
		if whole, err := strconv.Atoi(string(v)); err == nil {
			return whole
		}
		if fraction, err := v.Float64(); err == nil && strings.ContainsAny(string(v), ".eE") {
			return fraction
		}
		return string(v)
	}
	return value
}
