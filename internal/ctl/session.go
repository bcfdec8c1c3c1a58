package ctl

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/url"
	"strings"
)

// Session is one command's calls to a gateway. Answers go to Out; questions and notes go to Err.
type Session struct {
	Client *Client
	// JSON prints the API's own answer in place of a table.
	JSON bool
	// Yes answers every question.
	Yes      bool
	In       io.Reader
	Out, Err io.Writer
}

// show makes one call and prints its answer.
func show[T any](ctx context.Context, s *Session, what call, draw func(*screen, T)) error {
	var answer T
	text, err := read(ctx, s.Client, what, &answer)
	if err != nil {
		return err
	}
	if s.JSON {
		_, err = s.Out.Write(text)
		return err
	}
	out := newScreen()
	draw(out, answer)
	return out.writeTo(s.Out)
}

// list is a paged resource, whose pages are {member: [T], "next": cursor}.
type list[T any] struct {
	call
	member  string
	headers []string
	draw    func(*screen, T)
}

// show follows the pages to the end, unless the query has a limit. After a failure it still prints the rows so far,
// because in a bulk call they are changes that were made. It prints no JSON then, since that would look complete.
func (l list[T]) show(ctx context.Context, s *Session) error {
	out, all := newScreen(), []json.RawMessage{}
	out.table(l.headers...)
	next, err := l.walk(ctx, s.Client, func(text json.RawMessage, v T) {
		all = append(all, text)
		l.draw(out, v)
	})
	switch {
	case err != nil:
		if !s.JSON && len(all) > 0 {
			_ = out.writeTo(s.Out) // err matters more
		}
		return err
	case s.JSON:
		encoder := json.NewEncoder(s.Out)
		encoder.SetIndent("", "  ")
		return encoder.Encode(Patch{l.member: all, "next": next})
	case next != "":
		defer fmt.Fprintf(s.Err, "There are more: add --cursor %s\n", escapeControls(next))
	}
	return out.writeTo(s.Out)
}

func (l list[T]) walk(ctx context.Context, c *Client, visit func(json.RawMessage, T)) (next string, err error) {
	if l.query == nil {
		l.query = url.Values{}
	}
	for {
		var page map[string]json.RawMessage
		text, err := read(ctx, c, l.call, &page)
		if err != nil {
			return "", err
		}
		var texts []json.RawMessage
		var values []T
		var end struct{ Next string }
		if json.Unmarshal(page[l.member], &texts) != nil || json.Unmarshal(page[l.member], &values) != nil || json.Unmarshal(text, &end) != nil {
			return "", c.notAdminAPI("answered, but not as the admin API does")
		}
		for i := range texts {
			visit(texts[i], values[i])
		}
		switch {
		case end.Next == "" || l.query.Has("limit"):
			return end.Next, nil
		case l.body != nil:
			l.body["cursor"] = end.Next
		default:
			l.query.Set("cursor", end.Next)
		}
	}
}

// export is show, or with asCSV the gateway's own CSV.
func (l list[T]) export(ctx context.Context, s *Session, query url.Values, asCSV bool) error {
	l.query = query
	if !asCSV {
		return l.show(ctx, s)
	}
	if s.JSON || query.Has("limit") {
		return Usagef("--csv gives every match as CSV; leave out --json and --limit")
	}
	l.query.Set("format", "csv")
	return s.Client.download(ctx, l.call, answerTimeout, s.Out)
}

// confirm asks before what cannot be undone.
func (s *Session) confirm(format string, args ...any) error {
	if s.Yes {
		return nil
	}
	fmt.Fprintf(s.Err, "%s\nType yes to do this on %s: ", escapeControls(fmt.Sprintf(format, args...)), s.Client.base)
	answer, err := bufio.NewReader(io.LimitReader(s.In, 64)).ReadString('\n')
	if strings.EqualFold(strings.TrimSpace(answer), "yes") {
		return nil
	}
	if err != nil {
		fmt.Fprintln(s.Err)
	}
	return failuref(ExitRefused, "nothing was changed; type yes, or in a script add --yes")
}
