package manual

import (
	"fmt"
	"os"
	"path"
	"regexp"
	"strings"
	"testing"
)

func TestEveryLinkLeadsSomewhere(t *testing.T) {
	code, link := regexp.MustCompile("`[^`\n]*`"), regexp.MustCompile(`\]\(([^)\s]+)\)`)
	for _, p := range manual(t) {
		prose := code.ReplaceAllString(p.prose, "")
		for _, at := range link.FindAllStringSubmatchIndex(prose, -1) {
			target := prose[at[2]:at[3]]
			if strings.Contains(target, "://") {
				continue
			}
			file, anchor, _ := strings.Cut(target, "#")
			if file == "" {
				file = path.Base(p.path)
			}
			file = path.Join(path.Dir(p.path), file)
			if _, err := os.Stat(path.Join(repository, file)); err != nil {
				t.Errorf("%s:%d: there is no %s", p.path, lineAt(prose, at[0]), file)
			} else if anchor != "" && !readPage(t, file).anchors()[anchor] {
				t.Errorf("%s:%d: %s has no heading #%s", p.path, lineAt(prose, at[0]), file, anchor)
			}
		}
	}
}

func TestTheReadmeListsEveryPage(t *testing.T) {
	for _, name := range []string{"README.md", "README.zh.md"} {
		readme := readPage(t, name).prose
		for _, p := range manual(t) {
			row := regexp.MustCompile(`(?m)^\|.*\]\(` + regexp.QuoteMeta(p.path) + `\)`)
			if strings.HasPrefix(p.path, "docs/") && !row.MatchString(readme) {
				t.Errorf("%s has no row for %s", name, p.path)
			}
		}
	}
}

// anchors are those that GitHub makes of the headings.
func (p page) anchors() map[string]bool {
	anchors, dropped := map[string]bool{}, regexp.MustCompile(`[^\pL\pN_ -]`)
	for _, heading := range regexp.MustCompile(`(?m)^#+ (.+)$`).FindAllStringSubmatch(p.prose, -1) {
		plain := strings.ReplaceAll(dropped.ReplaceAllString(strings.ToLower(heading[1]), ""), " ", "-")
		anchor := plain
		for n := 1; anchors[anchor]; n++ {
			anchor = fmt.Sprintf("%s-%d", plain, n)
		}
		anchors[anchor] = true
	}
	return anchors
}
