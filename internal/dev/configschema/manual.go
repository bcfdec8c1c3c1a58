package main

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
)

// manual is the sections of docs/reference/config.md, by heading.
type manual map[string]string

// topic is where the manual lists an object's keys: a section, and what its rows start with, as in redis.tls.
type topic struct{ section, prefix string }

// under is the prefix one key further in. A section's own rows do not mention the names of its entries.
func (t topic) under(key string) string {
	if key == "*" && t.prefix == "" {
		return ""
	}
	return t.prefix + key + "."
}

func readManual(root string) (manual, error) {
	page, err := os.ReadFile(filepath.Join(root, "docs", "reference", "config.md"))
	m := manual{}
	for section := range strings.SplitSeq(string(page), "\n## ") {
		heading, body, _ := strings.Cut(section, "\n")
		m[strings.ToLower(strings.Trim(heading, "`"))] = body
	}
	return m, err
}

func (m manual) enter(at topic, key string) topic {
	if _, own := m[key]; own {
		return topic{section: key}
	}
	return topic{at.section, at.under(key)}
}

// describe is the last cell of the key's row, without its links; or "" if there is none.
func (m manual) describe(at topic, key string) string {
	row := regexp.MustCompile("(?m)^\\| \\[?`" + regexp.QuoteMeta(at.prefix+key) + "[`:].*\\|(.*)\\|$").FindStringSubmatch(m[at.section])
	if row == nil {
		return ""
	}
	return regexp.MustCompile(`\[([^\]]+)\]\([^)]+\)`).ReplaceAllString(strings.TrimSpace(row[1]), "$1")
}
