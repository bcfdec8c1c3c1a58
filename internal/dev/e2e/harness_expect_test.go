package e2e

import (
	"testing"

	"github.com/stockgate/stockgate/internal/dev/testenv"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %+v, want %+v", what, got, want)
	}
}

// becomes waits until read gives want.
func becomes[T comparable](t *testing.T, what string, read func() T, want T) {
	t.Helper()
	got := read()
	defer func() {
		t.Helper()
		equal(t, what, got, want)
	}()
	testenv.Eventually(t, what, func() bool {
		if got != want {
			got = read()
		}
		return got == want
	})
}
