package manual

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

const repository = "../../.."

// page is one Markdown file, split into its fenced blocks and the rest.
type page struct {
	// path counts from the repository.
	path string
	// prose has a blank line for each line of a block, so that line numbers hold.
	prose  string
	blocks []block
}

type block struct {
	// info is the words after the opening fence.
	info []string
	// line is that of the opening fence.
	line int
	text string
}

// manual is the READMEs and every page under docs, at any depth.
func manual(t *testing.T) (pages []page) {
	t.Helper()
	root := os.DirFS(repository)
	readmes, err := fs.Glob(root, "README*.md")
	if err != nil || len(readmes) == 0 {
		t.Fatalf("found no README: %v", err)
	}
	for _, path := range readmes {
		pages = append(pages, readPage(t, path))
	}
	err = fs.WalkDir(root, "docs", func(path string, _ fs.DirEntry, err error) error {
		if err == nil && strings.HasSuffix(path, ".md") {
			pages = append(pages, readPage(t, path))
		}
		return err
	})
	if err != nil || len(pages) == len(readmes) {
		t.Fatalf("found no pages under docs: %v", err)
	}
	return pages
}

func readPage(t *testing.T, path string) page {
	t.Helper()
	text := readFile(t, filepath.Join(repository, path))
	p, end := page{path: path}, 0
	for _, at := range regexp.MustCompile("(?ms)^ *```([^\n]*)\n(.*?)^ *```$").FindAllStringSubmatchIndex(text, -1) {
		p.blocks = append(p.blocks, block{info: strings.Fields(text[at[2]:at[3]]), line: lineAt(text, at[0]), text: text[at[4]:at[5]]})
		p.prose += text[end:at[0]] + strings.Repeat("\n", strings.Count(text[at[0]:at[1]], "\n"))
		end = at[1]
	}
	p.prose += text[end:]
	return p
}

func lineAt(text string, offset int) int { return 1 + strings.Count(text[:offset], "\n") }

func readFile(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}
