package decode

import (
	"strconv"
	"strings"
	"time"
)

// SplitNumber cuts text after its leading decimal number, and drops the spaces around both parts.
func SplitNumber(text string) (number float64, unit string, ok bool) {
	text = strings.TrimSpace(text)
	unit = strings.TrimLeft(text, "0123456789._")
	number, err := strconv.ParseFloat(strings.ReplaceAll(text[:len(text)-len(unit)], "_", ""), 64)
	return number, strings.TrimSpace(unit), err == nil
}

// ExampleNumber is the number to show in a suggested fix: the one written, unless it came from the environment.
func (at *Place) ExampleNumber() string {
	if at.FromEnv() || len(at.Text) > maxShown {
		return "10"
	}
	return strings.TrimSpace(at.Text)
}

// duration is Go's syntax, with d for days in front: 90s, 1h30m, 3d, 1d12h.
func (at *Place) duration() time.Duration {
	text := strings.ToLower(strings.TrimSpace(at.Text))
	number, unit, isNumber := SplitNumber(text)
	switch {
	case isNumber && unit == "" && number != 0:
		at.Errorf("%s has no unit; write %ss or %[2]sm", at.Display(), at.ExampleNumber())
		return 0
	case isNumber && unit != "":
		text = strings.ReplaceAll(text, " ", "")
	}
	var days time.Duration
	const maxDays = 36500 // far from overflow, and past every key's bound
	if rest, inDays := strings.CutPrefix(unit, "d"); isNumber && inDays {
		days, text = time.Duration(min(number, maxDays)*float64(24*time.Hour)), "0s"+strings.ReplaceAll(rest, " ", "")
	}
	d, err := time.ParseDuration(text)
	if err != nil || days > 0 && days+d < 0 {
		at.Errorf("%s is not a duration; write a number and ms, s, m, h or d, such as 500ms or 1h30m", at.Display())
	}
	return days + d
}

// time is RFC 3339, also with a space for the T or before the offset, and without seconds.
func (at *Place) time() time.Time {
	text := strings.Replace(strings.ToUpper(strings.TrimSpace(at.Text)), " ", "T", 1)
	text = strings.ReplaceAll(text, " ", "")
	for _, clock := range []string{"2006-01-02T15:04:05", "2006-01-02T15:04", time.DateOnly} {
		for _, offset := range []string{"Z07:00", "Z0700", "Z07"} {
			t, err := time.Parse(clock+offset, text)
			if err != nil || clock == time.DateOnly {
				continue
			}
			if t.Year() < 1971 || t.Year() > 2200 { // so that it is never the zero time, and fits in Unix nanoseconds
				at.Errorf("%s is out of range; write a year from 1971 to 2200", at.Display())
			}
			return t
		}
		if t, err := time.Parse(clock, text); err == nil && !at.FromEnv() {
			at.Errorf("%s has no offset from UTC; write %sZ for UTC, or your own, as in %[2]s+08:00",
				at.Display(), t.Format("2006-01-02T15:04:05"))
			return time.Time{}
		}
	}
	at.Errorf("%s is not a time with an offset; write it like 2027-01-01T10:00:00+08:00", at.Display())
	return time.Time{}
}
