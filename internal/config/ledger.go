package config

import (
	"strings"
	"time"

	"github.com/stockgate/stockgate/internal/config/decode"
	"github.com/stockgate/stockgate/internal/sqlurl"
)

// Ledger is the database that decides who wins.
type Ledger struct {
	// URL is sqlite:PATH, postgres://… or mysql://…. Load makes a path absolute, counting from the file's folder.
	URL string `yaml:"url" required:"sqlite:stockgate.db"`
	// Retain is how long a finished sale keeps its buyers and replies. Default: for ever.
	Retain time.Duration `yaml:"retain" min:"1s" max:"3650d"`
}

func (l *Ledger) Check(at *decode.Place, _ *Config) { checkDatabase(at.Key("url"), &l.URL) }

// checkDatabase never shows the URL, which may hold a password.
func checkDatabase(at *decode.Place, url *string) {
	if !at.Valid() || !isOneLine(at) {
		return
	}
	var err error
	switch sqlurl.KindOf(*url) {
	case sqlurl.KindSQLite:
		checkSQLite(at, url)
	case sqlurl.KindPostgres:
		_, err = sqlurl.Postgres(*url)
	case sqlurl.KindMySQL:
		_, err = sqlurl.MySQL(*url)
	default:
		at.Errorf("is not a known kind of database; write it like sqlite:stockgate.db, postgres://user:password@host/database or mysql://user:password@host/database")
	}
	if err != nil {
		at.Errorf("%v", err)
	}
}

func checkSQLite(at *decode.Place, url *string) {
	_, path, _ := strings.Cut(*url, ":")
	path = strings.TrimPrefix(path, "//")
	switch {
	case path == "" || strings.HasSuffix(path, "/") || strings.ContainsFunc(path, decode.IsInvisible):
		at.Errorf("names no file; write it like sqlite:stockgate.db")
	case strings.Contains(path, ":memory:"):
		at.Errorf("a ledger in memory would sell everything again after a restart; name a file, as in sqlite:stockgate.db")
	case strings.Contains(path, "?"):
		at.Errorf("takes no options; remove the ? and what follows")
	default:
		*url = "sqlite:" + at.AbsolutePath(path)
	}
}
