package decode

import (
	"bytes"
	"errors"
	"io"
	"regexp"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v4"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// parseYAML returns the file's one document, or reports why there is none.
func (f *File) parseYAML(data []byte) *yaml.Node {
	if len(data) > MaxFileSize {
		f.root.Errorf("the file is larger than %dMB; is it the config?", MaxFileSize>>20)
		return nil
	}
	var content *yaml.Node
	decoder := yaml.NewDecoder(bytes.NewReader(data))
	for {
		var document yaml.Node
		err := decoder.Decode(&document)
		switch {
		case errors.Is(err, io.EOF):
			if content == nil {
				f.root.Errorf("the file is empty; %s", f.EmptyHint)
			}
			return content
		case err != nil:
			pos, message := explainSyntax(data, err)
			f.root.ErrorAt(pos, "%s", message)
			return nil
		case len(document.Content) == 0 || IsNull(document.Content[0]): // a stray --- is harmless
		case content != nil:
			f.root.ErrorAt(PositionOf(&document), "a second YAML document starts here; remove the --- and keep one")
			return nil
		default:
			content = document.Content[0]
		}
	}
}

// explainSyntax puts the parser's error in plain words. It quotes nothing from the file, which may hold secrets.
func explainSyntax(data []byte, err error) (Position, string) {
	var e *yaml.LoadError
	if !errors.As(err, &e) {
		return Position{1, 1}, "this is not YAML; check that it is the right file"
	}
	if e.Stage == yaml.ReaderStage {
		return firstBadCharacter(data), notUTF8
	}
	pos := Position{max(e.Mark.Line, 1), max(e.Mark.Column, 1)}
	start := pos // where the thing that could not be finished began
	if e.ContextMark.Line > 0 {
		start = Position{e.ContextMark.Line, max(e.ContextMark.Column, 1)}
	}
	says := func(text string) bool { return strings.Contains(e.ContextMsg+" "+e.Message, text) }
	switch {
	case says("escape"), says("hexdecimal"), says("hexadecimal"):
		return pos, `a backslash in "double quotes" starts an escape; use 'single quotes' for patterns and paths`
	case says("quoted scalar"):
		return start, "this quote is never closed; add the closing quote"
	case says("unknown anchor"):
		return pos, "this alias has no anchor above it; define it first with &name, or quote a value that starts with *"
	case says("alias"), says("anchor"):
		return start, "* starts an alias and & an anchor; put the value in quotes"
	case says("simple key"):
		pos = start
	}
	if at, message := findTypo(data, pos, says("flow")); message != "" {
		return at, message
	}
	switch {
	case says("flow mapping"):
		return start, "this { is not closed, or a comma is missing in it; write {key: value, key: value}"
	case says("flow sequence"):
		return start, "this [ is not closed, or a comma is missing in it; write [one, two]"
	case says("simple key"):
		return pos, "this line is not a key and a value; write key: value, with a space after the colon"
	case says("mapping values"):
		return pos, "a key cannot start here; check this line's indentation and the colon on the line above, or quote a value that holds \": \""
	case says("expected key"), says("expected '-'"), says("block sequence entries"), says("<document start>"):
		return pos, "this does not line up with the entries above, or follows a finished value; check the indentation and the quotes"
	case says("cannot start any token"):
		return pos, "a value cannot start with this character; put it in quotes"
	}
	return pos, e.Message + "; check the indentation and the quotes here"
}

// findTypo looks for a common typing mistake on the line where the parser stopped, and on the line above, because a key
// without its colon is only noticed a line later.
func findTypo(data []byte, pos Position, inFlow bool) (Position, string) {
	type typo struct{ pattern, message string } // the pattern's first group is the wrong character
	typos := []typo{
		{`^ *(\t)`, "a tab indents this line; YAML needs spaces"},
		{`^ *([\x{a0}\x{3000}])`, oddSpace},
		{`^[^#:]*(：)`, fullWidthColon},
		{`^(<{7}|={7}|>{7})`, "this is the mark of a merge conflict; resolve the conflict"},
		{"^(```)", "this is a Markdown code fence; remove it, and the one at the end"},
		{`^[ -]*\w+:([\x{a0}\x{3000}])`, "this space is non-breaking or full-width; write a plain space after the colon"},
		{`^[ -]*\w+(:)[^\s]`, "there is no space after this colon; write key: value"},
	}
	if inFlow {
		typos = append(typos,
			typo{`^[^#]*(，)`, "this comma is full-width (，); write a plain , instead"},
			typo{`^[^#]*(：)`, fullWidthColon},
			typo{`[\[{,:] *([^\s"'\[{,]+\{\w)`, "a value with { in it needs quotes inside {...} or [...]; put it in quotes"},
		)
	}
	text, _, _ := transform.Bytes(unicode.BOMOverride(transform.Nop), data) // the parser has read this far
	lines := strings.Split(string(text), "\n")
	for _, number := range []int{pos.Line, pos.Line - 1} {
		if number < 1 || number > len(lines) {
			continue
		}
		line := lines[number-1]
		for _, s := range typos {
			if found := regexp.MustCompile(s.pattern).FindStringSubmatchIndex(line); found != nil {
				return Position{number, utf8.RuneCountInString(line[:found[2]]) + 1}, s.message
			}
		}
	}
	return pos, ""
}

// hasCurlyQuotes finds quotes that a word processor replaced. YAML takes them for text: “1001” would be another SKU.
func hasCurlyQuotes(n *yaml.Node) bool {
	first, _ := utf8.DecodeRuneInString(n.Value)
	return n.Style == 0 && strings.ContainsRune("“”‘’„", first)
}

const (
	notUTF8        = "the file is not plain UTF-8 text, but perhaps GBK, or UTF-16 with no byte order mark; save it as UTF-8, without control characters"
	fullWidth      = "has full-width characters; type it again with plain digits, letters and punctuation"
	curlyQuotes    = `curly quotes would become part of the text; write plain " quotes`
	fullWidthColon = "a full-width colon (：) does not end a key; write a plain : and a space"
	oddSpace       = "a non-breaking or full-width space indents this line; use plain spaces"
)

// firstBadCharacter finds what the YAML reader refused, for which it gives no line.
func firstBadCharacter(data []byte) Position {
	pos := Position{1, 1}
	for _, r := range string(data) {
		switch {
		case r == '\n':
			pos = Position{pos.Line + 1, 1}
		case r == utf8.RuneError, r < ' ' && r != '\t' && r != '\r', r >= 0x7f && r < 0xa0 && r != 0x85:
			return pos
		default:
			pos.Column++
		}
	}
	return Position{1, 1}
}
