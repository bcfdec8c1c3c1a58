package ctl

import (
	"cmp"
	"net"
	"strings"

	"github.com/stockgate/stockgate/internal/config"
)

const defaultAddress = "127.0.0.1:9090"

// Target is what the command line says of the gateway to call.
type Target struct{ Address, Token, ConfigPath, CAFile string }

// Client takes the address and the token each from the flag, else the config file, else the environment.
func (t Target) Client(env func(string) (string, bool)) (*Client, error) {
	var own *config.ListenerTLS
	if t.ConfigPath != "" {
		admin, err := config.LoadAdmin(t.ConfigPath, env)
		if err != nil {
			return nil, Usagef("%v", err)
		}
		t.Address, t.Token = cmp.Or(t.Address, Reachable(admin.Listen)), cmp.Or(t.Token, strongestToken(admin))
		own = admin.TLS
	}
	address, _ := env("STOCKGATE_ADMIN")
	token, _ := env("STOCKGATE_TOKEN")
	switch token = cmp.Or(t.Token, token); {
	case token != "":
		return t.connect(cmp.Or(t.Address, address, defaultAddress), token, own)
	case t.ConfigPath != "":
		return nil, failuref(ExitToken, "no token in %s can be read here; set the variable that it names, or STOCKGATE_TOKEN", t.ConfigPath)
	}
	return nil, failuref(ExitToken, "no token; set STOCKGATE_TOKEN, or name the gateway's config with -c FILE")
}

// connect takes HOST:PORT for HTTPS if the file has admin.tls, or there is a CA file.
func (t Target) connect(address, token string, own *config.ListenerTLS) (*Client, error) {
	settings, err := trust(t.CAFile)
	if err != nil {
		return nil, err
	}
	if !strings.Contains(address, "://") && (own != nil || t.CAFile != "") {
		host, _, _ := net.SplitHostPort(address)
		if own != nil {
			TrustOwn(settings, own.CertFile, host)
		}
		address = "https://" + address
	}
	client, err := NewClient(address, token)
	if err != nil {
		return nil, err
	}
	client.transport.TLSClientConfig = settings
	return client, nil
}

// Reachable turns "every interface" into an address to dial.
func Reachable(listen string) string {
	host, port, _ := net.SplitHostPort(listen) // the config has checked it
	if host == "" || net.ParseIP(host).IsUnspecified() {
		host = "127.0.0.1"
	}
	return net.JoinHostPort(host, port)
}

func strongestToken(admin *config.Admin) string {
	token := admin.Token
	for _, role := range []string{"operate", "read", "shop"} {
		for _, t := range admin.Tokens {
			if t.Role == role {
				token = cmp.Or(token, t.Token)
			}
		}
	}
	return token
}
