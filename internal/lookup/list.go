package lookup

import (
	"slices"
	"strconv"
	"strings"
)

// checkLists refuses a buyer's list that the shop and the database could read differently. The shop would then order
// a row that the lookup never saw.
func (l *lookup) checkLists(p Params) error {
	for _, name := range l.buyerLists {
		if values, ok := listOf(p[name]); !ok || slices.ContainsFunc(values, isAmbiguousID) {
			return badParam(name, "is not a list of plain ids")
		}
	}
	return nil
}

// isAmbiguousID reports whether some shop would turn the text into another id. Java reads 7.5, " 7", +7, 0x7 and a
// full-width 7 as 7, Spring splits 7,8, and PHP reads true as 1.
func isAmbiguousID(id string) bool {
	lower := strings.ToLower(id)
	if id == "" || lower == "true" || lower == "false" || id[0] == '+' || id[0] == '#' || strings.HasPrefix(lower, "0x") {
		return true
	}
	if _, err := strconv.ParseFloat(id, 64); err == nil && strings.ContainsAny(lower, ".e") {
		return true
	}
	return strings.ContainsFunc(id, func(c rune) bool { return c <= ' ' || c > '~' || c == ',' })
}

// listOf returns the elements of a JSON array. Any other value is a list of one.
func listOf(value string) (values []string, ok bool) {
	if !strings.HasPrefix(strings.TrimSpace(value), "[") {
		return []string{value}, true
	}
	decoded, err := decodeJSON([]byte(value))
	elements, _ := decoded.([]any)
	for _, element := range elements {
		text, ok := scalarText(element)
		if !ok {
			return nil, false
		}
		values = append(values, text)
	}
	return values, err == nil
}
