// Package sqlurl turns a database URL from the config into its driver's settings.
//
// It connects to nothing, and its errors never repeat the URL, which may hold a password.
package sqlurl

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/go-sql-driver/mysql"
	"github.com/jackc/pgx/v5"
)

// Kind is a database's dialect.
type Kind string

// The kinds.
const (
	KindSQLite   Kind = "sqlite"
	KindPostgres Kind = "postgres"
	KindMySQL    Kind = "mysql"
)

// connectTimeout applies if the URL sets no timeout.
const connectTimeout = 3 * time.Second

// KindOf returns the kind that the URL's scheme names. It is empty for an unknown scheme.
func KindOf(rawURL string) Kind {
	switch scheme, _, _ := strings.Cut(rawURL, ":"); strings.ToLower(scheme) {
	case "sqlite":
		return KindSQLite
	case "postgres", "postgresql":
		return KindPostgres
	case "mysql", "mariadb":
		return KindMySQL
	}
	return ""
}

// SQLite turns sqlite:PATH into a path and a URI. The caller may add ?parameters to the URI.
func SQLite(rawURL string) (path, uri string) {
	_, path, _ = strings.Cut(rawURL, ":")
	return path, (&url.URL{Scheme: "file", OmitHost: true, Path: path}).String()
}

// Postgres takes the URLs that libpq takes.
func Postgres(rawURL string) (*pgx.ConnConfig, error) {
	_, rest, _ := strings.Cut(rawURL, ":")
	config, err := pgx.ParseConfig("postgres:" + rest)
	if err != nil {
		return nil, errors.New("is not a PostgreSQL URL, or names a certificate that cannot be read; " +
			"write postgres://user:password@host:5432/database, with any @ : / ? # % in the password percent-encoded")
	}
	config.ConnectTimeout = cmp.Or(config.ConnectTimeout, connectTimeout)
	config.RuntimeParams["application_name"] = cmp.Or(config.RuntimeParams["application_name"], "stockgate")
	return config, nil
}

// MySQL takes mysql://user:password@host:port/database, with the driver's parameters, session variables and socket=PATH.
func MySQL(rawURL string) (*mysql.Config, error) {
	u, err := url.Parse(rawURL)
	if err != nil || u.Hostname() == "" || len(u.Path) < 2 {
		return nil, errors.New("is not a MySQL URL; " +
			"write mysql://user:password@host:3306/database, with any @ : / ? # % in the password percent-encoded")
	}
	query := u.Query()
	socket := query.Get("socket")
	query.Del("socket")
	// Values are escaped by the driver, which is safe only in the character set that it picks.
	query.Del("charset")
	query.Del("collation")
	if query.Has("strict") { // the driver panics on this parameter
		return nil, unknownParameter([]string{"strict"})
	}
	config, err := mysql.ParseDSN("/?" + query.Encode())
	if err != nil {
		return nil, errors.New("has a parameter that the MySQL driver does not take; tls may be true, false, preferred or skip-verify")
	}
	if unknown := slices.DeleteFunc(slices.Collect(maps.Keys(config.Params)), isSessionVariable); len(unknown) > 0 {
		return nil, unknownParameter(unknown)
	}
	config.Net, config.Addr = "tcp", net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), "3306"))
	if socket != "" {
		config.Net, config.Addr = "unix", socket
	}
	config.User, config.DBName = u.User.Username(), u.Path[1:]
	config.Passwd, _ = u.User.Password()
	config.Timeout = cmp.Or(config.Timeout, connectTimeout)
	config.Logger = &mysql.NopLogger{} // its errors reach the caller anyway
	config.TLS = nil                   // ParseDSN built it for the default host; the connector builds it again
	if config.Params == nil {
		config.Params = map[string]string{}
	}
	return config, nil
}

// isSessionVariable reports whether MySQL could have a session variable of this name. The driver sends every parameter
// that it does not know as SET name = value, so a parameter meant for JDBC or another client would fail every
// connection.
func isSessionVariable(name string) bool {
	switch name = strings.ToLower(name); name {
	case "autocommit", "identity", "profiling", "timestamp":
		return true
	case "auth_plugin", "connect_timeout", "connection_limit", "pool_timeout", "socket_timeout", "unix_socket", "use_unicode":
		return false
	}
	return strings.Contains(name, "_") && !strings.ContainsAny(name, "-%+~") && !strings.HasPrefix(name, "ssl")
}

func unknownParameter(names []string) error {
	slices.Sort(names)
	return fmt.Errorf("has parameters that neither the MySQL driver nor the server takes: %.40q; remove them, "+
		"and for TLS write tls=true, or tls=skip-verify to encrypt without verifying", names)
}
