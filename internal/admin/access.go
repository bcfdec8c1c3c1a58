package admin

import (
	"context"
	"crypto/sha256"
	"crypto/subtle"
	"net/http"
	"strings"
)

// Role is what a token may do.
type Role string

// The roles. Only admin.token has RoleAdmin.
const (
	RoleRead    Role = "read"
	RoleShop    Role = "shop"
	RoleOperate Role = "operate"
	RoleAdmin   Role = "admin"
)

// Token is a secret, and the name under which its changes are recorded.
type Token struct {
	Name   string `json:"name"`
	Role   Role   `json:"role"`
	Secret string `json:"-"`
}

// audience is who may make a call.
type audience int

const (
	adminOnly audience = iota
	operators
	settlers
	readers
	anyToken
	public
)

// roles is empty for public, which needs no token.
func (who audience) roles() []Role {
	switch who {
	case adminOnly:
		return []Role{RoleAdmin}
	case operators:
		return []Role{RoleOperate, RoleAdmin}
	case settlers:
		return []Role{RoleShop, RoleOperate, RoleAdmin}
	case readers:
		return []Role{RoleRead, RoleOperate, RoleAdmin}
	case anyToken:
		return []Role{RoleRead, RoleShop, RoleOperate, RoleAdmin}
	default:
		return nil
	}
}

type callerKey struct{}

// guard serves the call to its audience only.
func (a *api) guard(c call) http.Handler {
	if c.who == public {
		return a.answer(c.serve)
	}
	return a.answer(func(w http.ResponseWriter, r *http.Request) error {
		caller, err := a.identify(w, r)
		if err != nil {
			return err
		}
		var enough []string
		for _, role := range c.who.roles() {
			if role == caller.Role {
				return c.serve(w, r.WithContext(context.WithValue(r.Context(), callerKey{}, caller)))
			}
			if role != RoleAdmin {
				enough = append(enough, "a token with the role "+string(role))
			}
		}
		return problemf(http.StatusForbidden, "the token %q has the role %s, which may not %s %s; use %s",
			caller.Name, caller.Role, c.method, c.pattern, strings.Join(append(enough, "admin.token"), ", or "))
	})
}

// identify compares digests, and always with every token, so that its timing reveals neither a token's length nor its place in the list.
func (a *api) identify(w http.ResponseWriter, r *http.Request) (Token, error) {
	scheme, secret, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	secret = strings.TrimSpace(secret)
	if !strings.EqualFold(scheme, "Bearer") || secret == "" {
		return Token{}, unauthorized(w, "the token is missing; send admin.token or one of admin.tokens in the header Authorization: Bearer TOKEN")
	}
	got, tokens, found := sha256.Sum256([]byte(secret)), a.Tokens(), -1
	for i, token := range tokens {
		want := sha256.Sum256([]byte(token.Secret))
		found = subtle.ConstantTimeSelect(subtle.ConstantTimeCompare(got[:], want[:]), i, found)
	}
	if found < 0 {
		return Token{}, unauthorized(w, "the token is wrong, or a reload has replaced it; send one from this gateway's config in the header Authorization: Bearer TOKEN")
	}
	return tokens[found], nil
}

func unauthorized(w http.ResponseWriter, detail string) error {
	w.Header().Set("WWW-Authenticate", `Bearer realm="stockgate"`)
	return problemf(http.StatusUnauthorized, "%s", detail)
}

func callerOf(r *http.Request) Token {
	caller, _ := r.Context().Value(callerKey{}).(Token)
	return caller
}

// actor is the name under which the journal and the overrides record a change.
func actor(r *http.Request) string { return callerOf(r).Name }

func (a *api) whoami(w http.ResponseWriter, r *http.Request) error { return writeJSON(w, callerOf(r)) }
