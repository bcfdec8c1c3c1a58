package ctl

import (
	"bytes"
	"fmt"
	"io"
	"iter"
	"maps"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"
	"unicode"
)

// screen lays out text for people. Everything that it writes goes through escapeControls.
type screen struct {
	text    bytes.Buffer
	columns *tabwriter.Writer
	headers []string
}

func newScreen() *screen {
	s := new(screen)
	s.columns = tabwriter.NewWriter(&s.text, 0, 0, 2, ' ', 0)
	return s
}

// table starts a table, whose headers appear only if it gets a row.
func (s *screen) table(headers ...string) { s.headers = headers }

func (s *screen) row(values ...any) {
	if s.headers != nil {
		_ = s.columns.Flush() // writing to a buffer cannot fail
		if s.text.Len() > 0 {
			s.text.WriteByte('\n')
		}
		fmt.Fprintln(s.columns, strings.Join(s.headers, "\t"))
		s.headers = nil
	}
	cells := make([]string, len(values))
	for i, value := range values {
		cells[i] = cell(value)
	}
	fmt.Fprintln(s.columns, strings.Join(cells, "\t"))
}

func (s *screen) sayf(format string, args ...any) {
	fmt.Fprintln(s.columns, escapeControls(fmt.Sprintf(format, args...)))
}

func (s *screen) writeTo(out io.Writer) error {
	_ = s.columns.Flush()
	if s.text.Len() == 0 {
		s.text.WriteString("There are none.\n")
	}
	_, err := s.text.WriteTo(out)
	return err
}

// cell is never empty, so that awk counts the columns as a person does.
func cell(value any) string {
	var text string
	switch v := value.(type) {
	case time.Time:
		if !v.IsZero() {
			text = v.Local().Format(time.RFC3339)
		}
	case bool:
		text = map[bool]string{true: "yes", false: "no"}[v]
	case []string:
		text = strings.Join(v, ",")
	default:
		text = fmt.Sprint(v)
	}
	if text == "" {
		return "-"
	}
	return escapeControls(text)
}

// escapeControls escapes what a terminal would act on or hide: escape codes, line breaks, and marks that change text
// direction.
func escapeControls(text string) string {
	var out strings.Builder
	for _, r := range text {
		if unicode.IsGraphic(r) {
			out.WriteRune(r)
		} else {
			out.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		}
	}
	return out.String()
}

func byName[K ~string, V any](m map[K]V) iter.Seq2[K, V] {
	return func(yield func(K, V) bool) {
		for _, name := range slices.Sorted(maps.Keys(m)) {
			if !yield(name, m[name]) {
				return
			}
		}
	}
}
