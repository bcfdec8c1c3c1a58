package decode

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/agnivade/levenshtein"
)

// Problem is one mistake or risk, at its place in the file.
type Problem struct {
	File string
	// Line and Column count from 1.
	Line, Column int
	// Key is the path to the value, such as routes[0].order.sku; empty for the file as a whole.
	Key string
	// Message is "what is wrong; what would be right".
	Message string
	// Warning is set when the file is usable in spite of it.
	Warning bool
}

// String is FILE:LINE:COLUMN: key: message, with "warning: " before the key of a warning.
func (p Problem) String() string {
	text := fmt.Sprintf("%s:%d:%d: ", p.File, p.Line, p.Column)
	if p.Warning {
		text += "warning: "
	}
	if p.Key != "" {
		text += p.Key + ": "
	}
	return text + p.Message
}

// Problems is every mistake in a file, from top to bottom.
type Problems []Problem

// Error gives a line for each problem.
func (ps Problems) Error() string {
	lines := make([]string, len(ps))
	for i, p := range ps {
		lines[i] = p.String()
	}
	return strings.Join(lines, "\n")
}

// sorted also drops repeats, because a mistake under an anchor is found again at each of its aliases.
func (ps Problems) sorted() Problems {
	seen := map[Problem]bool{}
	ps = slices.DeleteFunc(ps, func(p Problem) bool {
		p.Key = ""
		repeat := seen[p]
		seen[p] = true
		return repeat
	})
	slices.SortStableFunc(ps, func(a, b Problem) int {
		return cmp.Or(cmp.Compare(a.Line, b.Line), cmp.Compare(a.Column, b.Column))
	})
	return ps
}

const (
	maxShown   = 80 // characters of a user's text in a message
	maxChoices = 16 // names listed when none is close
)

// Quote shows a user's text on one line, cut short if it is long.
func Quote(text string) string {
	count := 0
	for i := range text {
		if count++; count > maxShown {
			return strconv.Quote(text[:i] + "...")
		}
	}
	return strconv.Quote(text)
}

// Closest returns the choice that word is most likely a misspelling of, or "".
func Closest(word string, choices []string) string {
	if len(word) > maxShown {
		return ""
	}
	word = strings.ToLower(word)
	best, bestDistance := "", len(word)/3+2
	for _, choice := range choices {
		if len(choice) > maxShown {
			continue
		}
		distance := levenshtein.ComputeDistance(word, strings.ToLower(choice))
		if distance < bestDistance && 2*distance <= max(len(word), len(choice)) {
			best, bestDistance = choice, distance
		}
	}
	return best
}

// Suggest returns the fix to show for a word that is not among the choices.
func Suggest(word string, choices []string) string {
	if best := Closest(word, choices); best != "" {
		return "did you mean " + Quote(best) + "?"
	}
	return "use " + JoinOr(choices)
}

// JoinOr lists choices as "a, b or c".
func JoinOr(choices []string) string {
	switch last := len(choices) - 1; {
	case last < 1:
		return strings.Join(choices, "")
	case last >= maxChoices:
		return strings.Join(choices[:maxChoices], ", ") + " or another of the " + strconv.Itoa(len(choices))
	default:
		return strings.Join(choices[:last], ", ") + " or " + choices[last]
	}
}

// Mark remembers the position of a section, for a problem that is found only when the section is put to use.
type Mark struct{ at Problem }

// Mark returns the position of this key.
func (at *Place) Mark() Mark { return Mark{at.Problem(at.KeyAt, "")} }

// Problem returns a problem at the section's key.
func (m Mark) Problem(message string) Problem {
	m.at.Message = message
	return m.at
}
