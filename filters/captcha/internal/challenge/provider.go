// Package challenge turns solved challenges into tokens, and spends them.
//
// It knows nothing of routes or requests. Start with Captcha in captcha.go.
package challenge

import (
	"context"
	"errors"
	"net/netip"
)

// ErrWrong means that the visitor failed the challenge.
var ErrWrong = errors.New("the challenge was not solved")

// provider judges a visitor's response to a challenge.
type provider interface {
	// Verify returns a text that identifies the solved challenge, so that one solution yields one token.
	// Any error but ErrWrong means that the provider could not say.
	Verify(ctx context.Context, response string, client netip.Addr) (solution string, err error)
}
