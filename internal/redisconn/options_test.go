package redisconn

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/stockgate/stockgate/internal/config"
	"github.com/stockgate/stockgate/internal/dev/testenv"
)

func TestABadURLIsRefusedWithoutBeingQuoted(t *testing.T) {
	for _, url := range []string{
		"", "127.0.0.1:1", "http://:secret@127.0.0.1:1", "redis://:sec%ret@127.0.0.1:1", "redis://:sec/ret@127.0.0.1:1",
		"redis://:secret@127.0.0.1:1/first", "redis://:1#secret@127.0.0.1:1", "redis://:1?secret@127.0.0.1:1",
	} {
		if _, err := ClientOptions(&config.Redis{URL: url}); !errors.Is(err, errBadURL) {
			t.Errorf("%q: got %v", url, err)
		}
	}
}

func TestTheURLGivesPasswordAndDatabase(t *testing.T) {
	t.Parallel()
	redis := testenv.StartRedis(t, "--requirepass", "p@ss/word")
	conn := open(t, "redis://:p%40ss%2Fword@"+redis.Addr()+"/3", patient, 1)
	if err := conn.write(t.Context(), "a"); err != nil {
		t.Fatal(err)
	}
	if keyspace := redis.Do("INFO", "keyspace"); !strings.Contains(keyspace, "db3:") {
		t.Errorf("database 3 is empty:\n%s", keyspace)
	}
}

func TestThePasswordStaysOutOfTheLog(t *testing.T) {
	t.Parallel()
	for cause, args := range map[string][]string{
		"WRONGPASS":       {"--requirepass", "other"},
		"unknown command": {"--rename-command", "HELLO", "", "--rename-command", "AUTH", ""}, // the reply quotes the arguments
	} {
		conn := open(t, "redis://:hunter2@"+testenv.StartRedis(t, args...).Addr(), patient, 1)
		conn.loggedModes("db_lock")
		if text := fmt.Sprint(conn.logs.All()[0].ContextMap()); strings.Contains(text, "hunter2") || !strings.Contains(text, cause) {
			t.Errorf("want %q and no password in: %s", cause, text)
		}
	}
}

func TestNamesCannotEscapeTheirPlaceInAKey(t *testing.T) {
	if got, want := KeysOfItem("a:b", "}{ é").Mark("x:y"), "stockgate:{a%3Ab:%7D%7B+%C3%A9}:mark:x%3Ay"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
