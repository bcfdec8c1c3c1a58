package decode

import (
	"fmt"
	"path/filepath"
	"reflect"
)

const (
	// MaxFileSize is the largest text that Read accepts.
	MaxFileSize = 4 << 20
	maxProblems = 200
	// maxWork bounds the values read, counting each use of an alias: a few lines of aliases can stand for billions.
	maxWork = 1_000_000
)

// File holds the positions and problems that are found while one file is read.
type File struct {
	// EmptyHint tells the author of an empty file what it should hold.
	EmptyHint string

	name   string
	env    func(string) (string, bool)
	root   *Place
	checks []func() // inner values before the ones that hold them
	// addCheck adds the value's check to checks, if it has one.
	addCheck func(at *Place, v reflect.Value)
	errors   Problems
	warnings Problems
	work     int
	stopped  bool
}

// NewFile opens nothing. The name is used in problems, and relative paths start from its folder. A nil env has no variables.
func NewFile(name string, env func(string) (string, bool)) *File {
	if env == nil {
		env = func(string) (string, bool) { return "", false }
	}
	f := &File{name: name, env: env, addCheck: func(*Place, reflect.Value) {}}
	f.root = &Place{file: f, KeyAt: Position{1, 1}, ValueAt: Position{1, 1}}
	return f
}

// Read decodes data into the value that target points to, then runs every Checker with root. The error is Problems.
func Read[Root any](f *File, data []byte, target any, root Root) error {
	f.addCheck = func(at *Place, v reflect.Value) {
		if c, ok := v.Addr().Interface().(Checker[Root]); ok {
			f.checks = append(f.checks, func() { c.Check(at, root) })
		}
	}
	if node := f.parseYAML(data); node != nil {
		f.root.decodeValue(node, reflect.ValueOf(target).Elem(), "")
	}
	for _, check := range f.checks {
		if !f.stopped {
			check()
		}
	}
	if len(f.errors) > 0 {
		return f.errors.sorted()
	}
	return nil
}

// Include returns a File for another file that this value names, with the same environment.
func (at *Place) Include(name string) *File { return NewFile(name, at.file.env) }

// Root is the place of the whole file.
func (f *File) Root() *Place { return f.root }

// Warnings lists the risks found, from top to bottom.
func (f *File) Warnings() []Problem { return f.warnings.sorted() }

func (f *File) fail(p Problem) {
	if f.stopped {
		return
	}
	if len(f.errors) == maxProblems {
		p.Key, p.Message = "", fmt.Sprintf("stopped after %d problems; fix those and check again", maxProblems)
		f.stopped = true
	}
	f.errors = append(f.errors, p)
}

// Spend counts work against maxWork, and reports whether reading may go on.
func (at *Place) Spend(work int) bool {
	f := at.file
	if f.work += work; f.work > maxWork {
		at.Errorf("the file holds too much once its aliases are expanded; use fewer aliases or entries")
		f.stopped = true
	}
	return !f.stopped
}

// AbsolutePath resolves a relative path from the file's folder, so that the working directory does not matter.
func (at *Place) AbsolutePath(path string) string {
	if !filepath.IsAbs(path) {
		path = filepath.Join(filepath.Dir(at.file.name), path)
	}
	abs, err := filepath.Abs(path)
	if err != nil {
		at.Errorf("cannot find the file's folder: %v; write an absolute path", err)
	}
	return abs
}
