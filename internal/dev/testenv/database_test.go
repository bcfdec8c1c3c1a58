package testenv_test

import (
	"io"
	"net"
	"testing"

	"github.com/stockgate/stockgate/internal/dev/testenv"
)

func TestDatabaseComesBackAfterACrash(t *testing.T) {
	for name, start := range map[string]func(testing.TB) *testenv.Database{
		"postgres": testenv.StartPostgres, "mariadb": testenv.StartMariaDB,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			server := start(t)
			first := server.NewDatabase(t)
			server.Freeze()
			server.Thaw()
			server.Crash()
			if conn, err := net.Dial("tcp", server.Addr()); err == nil {
				_ = conn.Close()
				t.Fatal("the crashed server still listens")
			}
			server.Start()
			if second := server.NewDatabase(t); second == first {
				t.Errorf("%s was handed out twice", first)
			}
		})
	}
}

func TestRelayLosesAReplyAfterTheServerApplied(t *testing.T) {
	redis := testenv.StartRedis(t)
	relay := testenv.NewRelay(t, redis.Addr())
	lost := relay.LoseNextReplyTo("incr")
	conn, err := net.Dial("tcp", relay.Addr())
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = conn.Close() }()
	if _, err := io.WriteString(conn, "INCR a\r\n"); err != nil {
		t.Fatal(err)
	}
	<-lost
	if reply, _ := io.ReadAll(conn); len(reply) > 0 || redis.Do("GET", "a") != "1" {
		t.Errorf("the reply is %q and the count %q, want none and 1", reply, redis.Do("GET", "a"))
	}
}
