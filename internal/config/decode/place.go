package decode

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v4"
)

// Position counts lines and columns from 1.
type Position struct{ Line, Column int }

// PositionOf is where a node starts.
func PositionOf(n *yaml.Node) Position { return Position{max(n.Line, 1), max(n.Column, 1)} }

// Place is where a value is in the file. Places form a tree beside the decoded value, so that a check can reach any
// position by key: at.Key("order").Key("sku").Index(0).
type Place struct {
	file     *File
	Parent   *Place
	children map[string]*Place
	// Path is the key as problems show it, such as routes[0].order.sku.
	Path string
	// A value that was left out has the position of its nearest key that is there.
	KeyAt, ValueAt Position

	Given    bool // the file has it
	HasError bool // an error was reported here or below
	Unread   bool // its value could not be read, so checks that depend on it report nothing

	Text      string   // a scalar's value, after expansion
	variables []string // the environment variables that went into text
}

// Root is the place of the whole file.
func (at *Place) Root() *Place { return at.file.root }

// FromEnv reports whether part of the value came from the environment, and so may be a secret.
func (at *Place) FromEnv() bool { return len(at.variables) > 0 }

// Key is the place of a mapping's entry, whether or not the file has it.
func (at *Place) Key(name string) *Place {
	if child := at.children[name]; child != nil {
		return child
	}
	label := name
	if name == "" || len(name) > maxShown || strings.ContainsFunc(name, needsQuotes) {
		label = Quote(name)
	}
	if at.Path != "" {
		label = "." + label
	}
	return at.child(name, label)
}

func needsQuotes(r rune) bool { return r == '.' || r == ' ' || !unicode.IsPrint(r) }

// Index is the place of a list's entry, counting from 0.
func (at *Place) Index(i int) *Place {
	name := strconv.Itoa(i)
	if child := at.children[name]; child != nil {
		return child
	}
	return at.child(name, "["+name+"]")
}

// only is Index(0) of a list that was written as its one entry, with no brackets to show.
func (at *Place) only() *Place {
	child := at.child("0", "")
	child.KeyAt = at.KeyAt
	return child
}

func (at *Place) child(name, label string) *Place {
	child := &Place{file: at.file, Parent: at, Path: at.Path + label, KeyAt: at.KeyAt, ValueAt: at.KeyAt}
	if at.children == nil {
		at.children = map[string]*Place{}
	}
	at.children[name] = child
	return child
}

// Valid means that the value is there, with no error so far.
func (at *Place) Valid() bool { return at.Given && !at.HasError }

// Missing means that the value was left out, rather than misspelt or lost in a mistake above it.
func (at *Place) Missing() bool {
	return !at.Given && !at.Unread && (at.Parent == nil || at.Parent.Missing() || !at.Parent.Unread && at.Parent.Given)
}

// Display is the value for a message. What came from the environment may be a secret, and is only named.
func (at *Place) Display() string {
	if at.FromEnv() {
		return "the value from ${" + strings.Join(at.variables, "} and ${") + "}"
	}
	if _, err := strconv.ParseFloat(at.Text, 64); err == nil && len(at.Text) <= maxShown {
		return at.Text
	}
	return Quote(at.Text)
}

// Errorf reports a mistake in the value.
func (at *Place) Errorf(format string, args ...any) { at.ErrorAt(at.ValueAt, format, args...) }

// KeyErrorf reports a mistake in the entry as a whole.
func (at *Place) KeyErrorf(format string, args ...any) { at.ErrorAt(at.KeyAt, format, args...) }

// ErrorAt reports a mistake at any position.
func (at *Place) ErrorAt(pos Position, format string, args ...any) {
	for p := at; p != nil; p = p.Parent {
		p.HasError = true
	}
	at.file.fail(at.Problem(pos, fmt.Sprintf(format, args...)))
}

// Unreadablef reports a value of which nothing can be used.
func (at *Place) Unreadablef(format string, args ...any) {
	at.Unread = true
	at.Errorf(format, args...)
}

// Warnf reports what is allowed but risky.
func (at *Place) Warnf(format string, args ...any) {
	warning := at.Problem(at.KeyAt, fmt.Sprintf(format, args...))
	warning.Warning = true
	at.file.warnings = append(at.file.warnings, warning)
}

// Problem returns a problem with this key, and does not report it.
func (at *Place) Problem(pos Position, message string) Problem {
	return Problem{File: at.file.name, Line: pos.Line, Column: pos.Column, Key: at.Path, Message: message}
}
