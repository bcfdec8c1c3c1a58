package config

import (
	"fmt"
	"net"
	"strings"

	"github.com/stockgate/stockgate/internal/config/decode"
)

// Admin is the operators' listener.
type Admin struct {
	// Listen defaults to 127.0.0.1:9090.
	Listen string `yaml:"listen" default:"127.0.0.1:9090"`
	// Token may do everything. Required, unless there are Tokens.
	Token string `yaml:"token"`
	// Tokens have a name and a role. Default none.
	Tokens []AdminToken `yaml:"tokens" max:"100"`
	// TLS is nil for plain HTTP.
	TLS *ListenerTLS `yaml:"tls"`
}

// AdminToken is one person's or one program's access.
type AdminToken struct {
	// Name is recorded with each change.
	Name  string `yaml:"name" required:"on-call"`
	Token string `yaml:"token" required:"\"${ON_CALL_TOKEN}\""`
	Role  string `yaml:"role" required:"read" words:"read operate shop"`
}

// AdminName is the name under which admin.token's changes are recorded.
const AdminName = "admin"

const (
	shortToken   = 16
	maxTokenName = 64
)

func (a *Admin) Check(at *decode.Place, c *Config) {
	listen := at.Key("listen")
	checkListen(listen)
	host, _, err := net.SplitHostPort(a.Listen)
	switch {
	case err != nil || listen.HasError:
	case sameListener(a.Listen, c.Listen):
		listen.Errorf("is also where buyers connect; give the admin listener a port of its own")
	case !isLoopback(host) && a.TLS == nil:
		listen.Warnf("other machines can reach it, and the token travels in plain HTTP; use 127.0.0.1, add tls, or keep it on a private network")
	}
	if tokens := at.Key("tokens"); at.Key("token").Missing() && len(a.Tokens) == 0 && !tokens.Unread {
		at.KeyErrorf("has no token, and is never open without one; add token: \"${ADMIN_TOKEN}\"")
	}
	checkBearer(at.Key("token"))
	a.checkTokens(at.Key("tokens"))
}

// checkTokens lets a name repeat, so that an old token and its successor can overlap.
func (a *Admin) checkTokens(at *decode.Place) {
	owners := map[string]string{a.Token: "admin.token"}
	for i, t := range a.Tokens {
		switch name := at.Index(i).Key("name"); {
		case !name.Valid():
		case strings.EqualFold(t.Name, AdminName):
			name.Errorf("is the name that admin.token's changes are recorded under; choose another")
		case !decode.IsWord(t.Name, "-_.@") || len(t.Name) > maxTokenName:
			name.Errorf("is not a token's name; use up to %d letters, digits and - _ . @", maxTokenName)
		}
		token := at.Index(i).Key("token")
		if owner, taken := owners[t.Token]; taken && token.Valid() {
			token.Errorf("is the same as %s, so its name and role would be ambiguous; give each its own", owner)
		}
		checkBearer(token)
		owners[t.Token] = token.Path
	}
}

func checkBearer(at *decode.Place) {
	switch {
	case !at.Valid():
	case at.Text == "":
		at.ReportEmpty()
	case strings.ContainsFunc(at.Text, func(r rune) bool { return r <= ' ' || r > '~' }):
		at.Errorf("holds a space, a line break or a character outside ASCII, which a Bearer token cannot; remove it")
	case len(at.Text) < shortToken:
		at.Warnf("is short enough to guess; use %d characters or more, such as the output of openssl rand -hex 16", shortToken)
	}
}

// LoadAdmin reads as much of the file's admin section as it can, for a client: an operator's shell
// seldom has every variable that the gateway has. A token that cannot be read is empty.
func LoadAdmin(path string, env func(string) (string, bool)) (*Admin, error) {
	data, err := Read(path)
	if err != nil {
		return nil, err
	}
	c, f, err := parse(path, data, env)
	switch {
	case c.Admin != nil && c.Admin.Listen != "" && !f.Root().Key("admin").Key("listen").HasError:
		return c.Admin, nil
	case err != nil:
		return nil, err
	}
	return nil, fmt.Errorf("%s has no admin section, so its gateway has no admin API; add admin: {token: \"${ADMIN_TOKEN}\"} and restart it", path)
}
