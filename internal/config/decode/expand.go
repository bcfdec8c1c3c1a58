package decode

import (
	"strings"

	"go.yaml.in/yaml/v4"
)

// ReadText sets at.Text to a scalar as it was written, so that 00123 and 1e3 stay what they are,
// with its variables expanded. Their values are never parsed as YAML or expanded again.
func (at *Place) ReadText(n *yaml.Node) bool {
	switch n.Kind {
	case yaml.ScalarNode:
	case yaml.SequenceNode:
		at.Unreadablef("is a list; write a single value, in quotes if it starts with [")
		return false
	default:
		at.Unreadablef("has keys under it; write a single value, in quotes if it holds { or \": \"")
		return false
	}
	if hasCurlyQuotes(n) {
		at.Unreadablef(curlyQuotes)
		return false
	}
	var text strings.Builder
	for rest := n.Value; ; {
		before, after, found := strings.Cut(rest, "${")
		text.WriteString(before)
		if !found {
			break
		}
		if strings.HasSuffix(before, "$") { // $${ is a plain ${
			text.WriteByte('{')
			rest = after
			continue
		}
		inside, after, closed := strings.Cut(after, "}")
		name, fallback, hasFallback := strings.Cut(inside, ":-")
		if !closed || !IsVariableName(name) || strings.Contains(fallback, "${") {
			at.Unreadablef("${ does not start a variable; write ${NAME} or ${NAME:-default}, or $${ for a plain ${")
			return false
		}
		value, set := at.file.env(name)
		if value == "" && hasFallback {
			value = fallback
		} else if !set {
			at.Unreadablef("the environment variable %s is not set; set it, or write ${%[1]s:-default}", name)
		}
		if !at.Spend(1 + len(value)/16) {
			return false
		}
		text.WriteString(value)
		at.variables, rest = append(at.variables, name), after
	}
	at.Text = text.String()
	return !at.Unread
}

// IsVariableName reports whether name has only ASCII letters, digits and _, and does not start with a digit.
func IsVariableName(name string) bool { return IsWord(name, "_") && (name[0] < '0' || name[0] > '9') }

// IsWord says whether text is one or more ASCII letters, digits and characters of extra.
func IsWord(text, extra string) bool {
	return text != "" && !strings.ContainsFunc(text, func(r rune) bool {
		return (r < 'a' || r > 'z') && (r < 'A' || r > 'Z') && (r < '0' || r > '9') && !strings.ContainsRune(extra, r)
	})
}
