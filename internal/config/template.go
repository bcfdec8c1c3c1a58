package config

import (
	"errors"
	"slices"
	"strings"

	"github.com/stockgate/stockgate/internal/config/decode"
	"github.com/stockgate/stockgate/internal/sqlurl"
)

// Template is a text, split at its parameters.
type Template []Piece

// Piece is some text, and the parameter that follows it. The last piece has none.
type Piece struct {
	Text, Param string
	// List is "IN" or "NOT IN" where SQL has that before (:NAME). Text then ends before those words,
	// and the next piece starts after the closing bracket.
	List string
}

// ParseTemplate splits at each {NAME}. Any other brace is text, as JSON needs.
func ParseTemplate(text string) (t Template) {
	start := 0
	for i := 0; i < len(text); i++ {
		if text[i] != '{' {
			continue
		}
		name := leadingWord(text[i+1:])
		if end := i + 1 + len(name); decode.IsVariableName(name) && strings.HasPrefix(text[end:], "}") {
			t = append(t, Piece{Text: text[start:i], Param: name})
			start, i = end+1, end
		}
	}
	return append(t, Piece{Text: text[start:]})
}

func leadingWord(text string) string {
	end := 0
	for end < len(text) && decode.IsWord(text[end:end+1], "_") {
		end++
	}
	return text[:end]
}

func (t Template) names() (names []string) {
	for _, p := range t {
		if p.Param != "" {
			names = append(names, p.Param)
		}
	}
	return names
}

// with puts one value in place of every parameter.
func (t Template) with(value string) string {
	texts := make([]string, len(t))
	for i, p := range t {
		texts[i] = p.Text
	}
	return strings.Join(texts, value)
}

// sqlToken is a word, a quoted text, a :NAME or one other character. Spaces and comments are not tokens.
type sqlToken struct {
	text       string // in upper case
	start, end int
}

// parseSQL splits one statement at each :NAME. It refuses obvious writes, so that the operator learns of them early.
// The read-only connection refuses all others.
func parseSQL(sql string, kind sqlurl.Kind) (t Template, err error) {
	tokens, err := scanSQL(sql, kind)
	if err != nil {
		return nil, err
	}
	if last := len(tokens) - 1; last >= 0 && tokens[last].text == ";" {
		tokens = tokens[:last]
	}
	is := func(i int, texts ...string) bool {
		return i >= 0 && i < len(tokens) && slices.Contains(texts, tokens[i].text)
	}
	if !is(0, "SELECT", "WITH", "VALUES", "(") {
		return nil, errors.New("a lookup only reads; start it with SELECT or WITH")
	}
	start := 0
	for i, token := range tokens {
		switch text := token.text; {
		case text == ";":
			return nil, errors.New("holds more than one statement; keep one SELECT")
		case text == "INTO" && !is(i-1, "."):
			return nil, errors.New("a lookup only reads; remove INTO")
		case isPositional(text, kind):
			return nil, errors.New("has a parameter in the database's own style; write :NAME")
		case text[0] == ':' && decode.IsVariableName(text[1:]):
			piece, from, to := Piece{Param: sql[token.start+1 : token.end]}, i, i
			if is(i-2, "IN") && is(i-1, "(") && is(i+1, ")") {
				piece.List, from, to = "IN", i-2, i+1
				if is(i-3, "NOT") {
					piece.List, from = "NOT IN", i-3
				}
			}
			piece.Text, start = sql[start:tokens[from].start], tokens[to].end
			t = append(t, piece)
		}
	}
	return append(t, Piece{Text: sql[start:tokens[len(tokens)-1].end]}), nil
}

// isPositional leaves PostgreSQL its ? operator, and MySQL its @variables.
func isPositional(token string, kind sqlurl.Kind) bool {
	if kind == sqlurl.KindPostgres {
		return token == "$"
	}
	return token == "?" || kind == sqlurl.KindSQLite && (token == "$" || token == "@")
}

func scanSQL(sql string, kind sqlurl.Kind) (tokens []sqlToken, err error) {
	for i := 0; i < len(sql); {
		rest := sql[i:]
		if kind == sqlurl.KindMySQL && (strings.HasPrefix(rest, "/*!") || strings.HasPrefix(rest, "/*M!")) {
			return nil, errors.New("has a comment that the database would run; write its text out")
		}
		size := sqlGap(rest, kind)
		if size == 0 {
			afterValue := i > 0 && decode.IsWord(sql[i-1:i], "_])")
			if size = sqlTokenSize(rest, kind, afterValue); size > 0 {
				tokens = append(tokens, sqlToken{strings.ToUpper(rest[:size]), i, i + size})
			}
		}
		if size < 0 {
			return nil, errors.New("has a quote or comment that never ends; close it")
		}
		i += size
	}
	return tokens, nil
}

// sqlGap is the length of the blank or comment that text starts with; -1 if it never ends.
func sqlGap(text string, kind sqlurl.Kind) int {
	isMySQL := kind == sqlurl.KindMySQL
	switch {
	case text[0] <= ' ':
		return 1
	case strings.HasPrefix(text, "--") && (!isMySQL || len(text) == 2 || text[2] <= ' '), isMySQL && text[0] == '#':
		line, _, _ := strings.Cut(text, "\n")
		return len(line)
	case !strings.HasPrefix(text, "/*"):
		return 0
	}
	for i, depth := 2, 1; i < len(text); i++ {
		if strings.HasPrefix(text[i:], "*/") {
			if i, depth = i+1, depth-1; depth == 0 {
				return i + 1
			}
		} else if kind == sqlurl.KindPostgres && strings.HasPrefix(text[i:], "/*") {
			i, depth = i+1, depth+1
		}
	}
	return -1
}

// sqlTokenSize is -1 for a quote that never ends. A colon straight after a value is a slice, as in a[1:n].
func sqlTokenSize(text string, kind sqlurl.Kind, afterValue bool) int {
	isPostgres := kind == sqlurl.KindPostgres
	switch c := text[0]; {
	case c == '\'' || c == '"':
		return quotedSize(text, 1, c, kind == sqlurl.KindMySQL)
	case c == '`' && !isPostgres:
		return quotedSize(text, 1, c, false)
	case c == '[' && kind == sqlurl.KindSQLite:
		return quotedSize(text, 1, ']', false)
	case isPostgres && (strings.HasPrefix(text, "E'") || strings.HasPrefix(text, "e'")):
		return quotedSize(text, 2, '\'', true)
	case isPostgres && c == '$':
		tag := "$" + leadingWord(text[1:]) + "$"
		if !strings.HasPrefix(text, tag) {
			return 1
		}
		if end := strings.Index(text[len(tag):], tag); end >= 0 {
			return end + 2*len(tag)
		}
		return -1
	case strings.HasPrefix(text, "::"):
		return 2
	case c == ':' && !afterValue:
		return 1 + len(leadingWord(text[1:]))
	}
	size := 0
	for size < len(text) && (decode.IsWord(text[size:size+1], "_") || text[size] > '~' || size > 0 && text[size] == '$') {
		size++
	}
	return max(1, size)
}

func quotedSize(text string, from int, closing byte, backslashes bool) int {
	for i := from; i < len(text); i++ {
		switch {
		case backslashes && text[i] == '\\', text[i] == closing && i+1 < len(text) && text[i+1] == closing:
			i++
		case text[i] == closing:
			return i + 1
		}
	}
	return -1
}
