package config

import (
	"fmt"
	"io"
	"os"

	"github.com/stockgate/stockgate/internal/config/decode"
)

type (
	// Problem is one mistake or risk, with its position in the file.
	Problem = decode.Problem
	// Problems is the error for a file that has mistakes.
	Problems = decode.Problems
)

// Load reads and checks the file at path, with the process's environment. It returns the warnings too.
// If the file could be read and has mistakes, the error is Problems.
func Load(path string) (*Config, []Problem, error) {
	data, err := Read(path)
	if err != nil {
		return nil, nil, err
	}
	return Parse(path, data, os.LookupEnv)
}

// Read returns the file's text for Parse. It reads at most one byte more than Parse accepts.
func Read(path string) ([]byte, error) {
	f, err := os.Open(path) //nolint:gosec // the operator names the file
	if err != nil {
		return nil, fmt.Errorf("cannot read the config: %w; name the file with -c FILE", err)
	}
	defer f.Close()
	data, err := io.ReadAll(io.LimitReader(f, decode.MaxFileSize+1))
	if err != nil {
		return nil, fmt.Errorf("cannot read the config: %w; name the file with -c FILE", err)
	}
	return data, nil
}

// Parse is Load for text that is already read. The path is used in problems, and relative paths start from its folder.
// A nil env has no variables.
func Parse(path string, data []byte, env func(string) (string, bool)) (*Config, []Problem, error) {
	c, f, err := parse(path, data, env)
	if err != nil {
		return nil, nil, err
	}
	return c, f.Warnings(), nil
}

// parse also returns what it could read of a file that has mistakes.
func parse(path string, data []byte, env func(string) (string, bool)) (*Config, *decode.File, error) {
	c, f := new(Config), decode.NewFile(path, env)
	f.EmptyHint = emptyHint
	return c, f, decode.Read(f, data, c, c)
}

const emptyHint = "it needs upstreams and routes, as in configs/proxy.yaml"

// ParseSources reads a source, in its short or long form, or a list of them.
func ParseSources(yamlText string) (Sources, error) {
	var sources Sources
	f := decode.NewFile("source", nil)
	f.EmptyHint = emptyHint
	if err := decode.Read(f, []byte(yamlText), &sources, new(Config)); err != nil {
		return nil, err
	}
	return sources, nil
}

// Locator gives a position to a problem that is found after loading, such as a server that does not answer.
type Locator struct{ root *decode.Place }

// Locate reads the file again, since a Config keeps no positions.
func Locate(path string) (*Locator, error) {
	data, err := os.ReadFile(path) //nolint:gosec // the operator names the file
	if err != nil {
		return nil, err
	}
	_, f, err := parse(path, data, os.LookupEnv)
	return &Locator{f.Root()}, err
}

// Problem returns a problem at the value that the keys lead to. The keys of a list are its indexes.
func (l *Locator) Problem(message string, keys ...string) Problem {
	at := l.root
	for _, key := range keys {
		at = at.Key(key)
	}
	return at.Problem(at.ValueAt, message)
}
