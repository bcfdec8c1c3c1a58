package ctl

import (
	"strconv"
	"strings"
	"time"
)

// FromFile is the word that clears an override, so that the config file's value holds again.
const FromFile = "file"

// Parser reads a setting as a person types it, and returns its value in a Patch.
type Parser func(text string) (any, error)

// Set adds a setting to the patch.
func (p Patch) Set(key, text string, parse Parser) (err error) {
	if text == FromFile {
		p[key] = nil
	} else if p[key], err = parse(text); err != nil {
		return Usagef("%s: %v, or %s for the config file's value", key, err, FromFile)
	}
	return nil
}

// Text leaves the checking to the gateway.
func Text(text string) (any, error) { return text, nil }

// Count is a whole number from 0 up.
func Count(text string) (any, error) {
	n, err := strconv.ParseUint(text, 10, 31)
	if err != nil {
		return nil, Usagef("%q is not a count; write a whole number", text)
	}
	return n, nil
}

// Switch is on or off.
func Switch(text string) (any, error) {
	switch text {
	case "on", "true":
		return true, nil
	case "off", "false":
		return false, nil
	}
	return nil, Usagef("%q is neither on nor off; write on or off", text)
}

// Moment is a time with its offset, now, or a wait from now such as +10m.
func Moment(text string) (any, error) {
	if _, err := time.Parse(time.RFC3339, text); err == nil {
		return text, nil
	}
	wait, err := time.ParseDuration(text)
	if text != "now" && (err != nil || !strings.HasPrefix(text, "+")) {
		return nil, Usagef("%q is not a time; write 2027-01-01T10:00:00+08:00 with its offset, now, +10m", text)
	}
	return time.Now().Add(wait).Format(time.RFC3339), nil
}
