package script

import (
	"regexp"
	"slices"
	"strings"
)

var (
	uuidText = regexp.MustCompile(`(?i)[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}`)
	run      = regexp.MustCompile(`[A-Za-z0-9]{8,}`)
	hexRun   = regexp.MustCompile(`^(?:[0-9a-f]{10,}|[0-9A-F]{10,})$`)
	// wordy is a word, or several in camel case, with perhaps a small number: shippingAddress2.
	wordy     = regexp.MustCompile(`^(?:[A-Za-z]?[a-z]{2,15}(?:(?:[A-Z][a-z]{2,}|To|By|Of|In|On|Id|ID|Up|Is)+)?|[A-Z]{2,15})\d{0,3}$`)
	tokenWord = regexp.MustCompile(`[\w-]+`)
)

// IsToken reports whether a value looks generated. A slug such as air-max-90 does not.
func IsToken(value string) bool {
	return uuidText.MatchString(value) || slices.ContainsFunc(run.FindAllString(value, -1), func(text string) bool {
		return hexRun.MatchString(text) || !wordy.MatchString(text) && strings.Trim(text, "0123456789") != ""
	})
}

// MaskTokens replaces every word that looks generated.
func MaskTokens(text string) string {
	return tokenWord.ReplaceAllStringFunc(text, func(word string) string {
		if IsToken(word) {
			return "…"
		}
		return word
	})
}
