package lookup

import (
	"bytes"
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"

	"github.com/stockgate/stockgate/internal/request"
	"github.com/stockgate/stockgate/internal/shopreply"
)

// errNotJSON replaces the decoder's own error, which quotes the reply.
var errNotJSON = errors.New("the reply is not JSON; check the path and headers, or read the field body")

// errNoRows is how a shop that answers everything with 200 says that it found nothing.
var errNoRows = errors.New("the reply has no rows")

type httpLookup struct {
	call    *call
	forward []string
	rows    string
}

func (l *httpLookup) fetch(ctx context.Context, p Params, r *request.Request) (rows, error) {
	reply, err := l.call.send(ctx, p, r, l.forward)
	switch {
	case err != nil:
		return nil, err
	case reply.Status() == http.StatusNotFound:
		return unknown("got 404 from the shop"), nil
	case reply.Status() >= http.StatusMultipleChoices:
		return nil, statusError(reply)
	}
	return &httpRows{reply: reply, path: l.rows}, nil
}

// httpRows presents a reply as rows. The body has to be JSON only if a JSON field is read.
type httpRows struct {
	reply *shopreply.Reply
	path  string

	decoded bool
	rows    []any
	err     error
}

func isOutsideJSON(field string) bool { return field == "body" || strings.HasPrefix(field, "header.") }

func (p *httpRows) count(field string) (int, error) {
	if isOutsideJSON(field) {
		return 1, nil
	}
	if !p.decoded {
		p.decoded = true
		p.rows, p.err = p.decode()
	}
	return len(p.rows), p.err
}

func (p *httpRows) decode() ([]any, error) {
	body, err := p.reply.TextFor(p.path)
	if err != nil {
		return nil, err
	}
	whole, err := decodeJSON(body)
	if err != nil {
		return nil, err
	}
	found, ok := follow(whole, p.path)
	switch list, isList := found.([]any); {
	case !ok:
		return nil, fmt.Errorf("%w at %q; the shop does not know what was asked for, or refuses the request, or rows is wrong", errNoRows, p.path)
	case found == nil:
		return nil, nil
	case len(list) > maxRows:
		return nil, errManyRows
	case isList:
		return list, nil
	}
	return []any{found}, nil
}

func (p *httpRows) field(row int, name string) (sql.NullString, error) {
	if header, ok := strings.CutPrefix(name, "header."); ok {
		value := p.reply.Header(header)
		if len(value) == 0 {
			return sql.NullString{}, fmt.Errorf("%s %w", name, errNoField)
		}
		return notNull(string(value)), nil
	}
	if name == "body" {
		text, err := p.reply.Text() // a pattern can still find ASCII in text that is garbled
		return sql.NullString{String: string(bytes.TrimSpace(text.Bytes)), Valid: err == nil}, err
	}
	value, err := p.jsonField(row, name)
	// A garbled SKU would look like an item that is not on sale, and two garbled buyers could look like one.
	if _, garbled := p.reply.TextFor(name + value.String); garbled != nil {
		return sql.NullString{}, garbled
	}
	return value, err
}

func (p *httpRows) jsonField(row int, name string) (sql.NullString, error) {
	if count, err := p.count(name); row >= count {
		return sql.NullString{}, err
	}
	found, ok := follow(p.rows[row], name)
	if !ok {
		return sql.NullString{}, fmt.Errorf("%s %w", name, errNoField)
	}
	if text, ok := scalarText(found); ok || found == nil {
		return sql.NullString{String: text, Valid: ok}, nil
	}
	if list, ok := found.([]any); ok { // it may fill another lookup's IN (:ids)
		text, err := json.Marshal(list)
		return notNull(string(text)), err
	}
	return sql.NullString{}, fmt.Errorf("%s is an object; name one of its keys", name)
}

// decodeJSON keeps every digit of a number.
func decodeJSON(text []byte) (value any, err error) {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	if decoder.Decode(&value) != nil {
		return nil, errNotJSON
	}
	if _, err := decoder.Token(); !errors.Is(err, io.EOF) {
		return nil, errNotJSON
	}
	return value, nil
}

// follow returns the value at a dotted path. Anything below a null, or past the end of an array, is null.
func follow(value any, path string) (_ any, ok bool) {
	for key := range strings.FieldsFuncSeq(path, func(c rune) bool { return c == '.' }) {
		switch holder := value.(type) {
		case nil:
		case map[string]any:
			if value, ok = holder[key]; !ok {
				return nil, false
			}
		case []any:
			index, err := strconv.Atoi(key)
			if err != nil || index < 0 {
				return nil, false
			}
			value = nil
			if index < len(holder) {
				value = holder[index]
			}
		default:
			return nil, false
		}
	}
	return value, true
}

func scalarText(value any) (text string, ok bool) {
	switch v := value.(type) {
	case string:
		return v, true
	case json.Number:
		return plainNumber(string(v)), true
	case bool:
		return strconv.FormatBool(v), true
	}
	return "", false
}
