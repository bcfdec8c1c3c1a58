package dashboard

import (
	"crypto/sha256"
	"encoding/base64"
	"io/fs"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stockgate/stockgate/internal/refusal"
)

func read(t *testing.T, from fs.FS, name string) string {
	t.Helper()
	content, err := fs.ReadFile(from, name)
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}

// captures gives the first group of each match, sorted and without repeats.
func captures(pattern, text string) (found []string) {
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1) {
		found = append(found, match[1])
	}
	slices.Sort(found)
	return slices.Compact(found)
}

func TestThePolicyAllowsTheInlineScript(t *testing.T) {
	digest := sha256.Sum256([]byte(captures(`(?s)<script>(.*?)</script>`, read(t, files, Index))[0]))
	if want := "sha256-" + base64.StdEncoding.EncodeToString(digest[:]); inlineScript != want {
		t.Errorf("set inlineScript to %q", want)
	}
}

func TestEveryTextIsTranslated(t *testing.T) {
	top, _ := fs.Glob(files, "*.js")
	panels, _ := fs.Glob(files, "panels/*.js")
	var scripts strings.Builder
	for _, name := range slices.Concat(top, panels) {
		scripts.WriteString(read(t, files, name))
	}
	used, chinese := captures(`\b(?:t|phrase)\("([^"]+)"`, scripts.String()), map[string]string{}
	for _, entry := range regexp.MustCompile(`(?m)^  "([^"]+)": "([^"]+)",$`).FindAllStringSubmatch(read(t, files, "chinese.js"), -1) {
		if !slices.Contains(used, entry[1]) || chinese[entry[1]] != "" {
			t.Errorf("chinese.js has %q twice, or no script uses it", entry[1])
		}
		chinese[entry[1]] = entry[2]
	}
	const placeholder = `\{(\w+)\}`
	for _, english := range used {
		if chinese[english] == "" || !slices.Equal(captures(placeholder, english), captures(placeholder, chinese[english])) {
			t.Errorf("chinese.js gives %q as %q; translate it, with the same placeholders", english, chinese[english])
		}
	}
}

func TestEveryCauseReasonAndAlarmHasPlainWords(t *testing.T) {
	root := os.DirFS("../../..")
	names := captures(`Cause = "(\w+)"`, read(t, root, "internal/stock/rules/journal.go"))
	names = slices.DeleteFunc(names, func(cause string) bool { return cause == "file" || cause == "lookup" }) // only totals have these
	for _, reason := range refusal.Reasons() {
		names = append(names, string(reason))
	}
	alarmTables := strings.Join(captures(`(?s)\| Alarm \|(.*?)\n\n`, read(t, root, "docs/operate/monitoring.md")), "\n")
	alarms := captures("`(\\w+)`", strings.Join(captures("(?m)^\\| (`[^|]+)", alarmTables), ""))
	if len(alarms) == 0 {
		t.Fatal("found no alarms in the manual")
	}
	worded, advised := captures(`(?m)^  (\w+): t\(`, read(t, files, "terms.js")), captures(`(?m)^  (\w+): "`, read(t, files, "chinese.js"))
	for _, name := range slices.Concat(names, alarms) {
		if !slices.Contains(worded, name) {
			t.Errorf("terms.js has no words for %s", name)
		}
	}
	for _, alarm := range alarms {
		if !slices.Contains(advised, alarm) {
			t.Errorf("chinese.js has no advice for the alarm %s", alarm)
		}
	}
}
