package testenv

import (
	"database/sql"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"
)

const (
	postgresURL = "postgres://%s:%s@%s/%s?sslmode=disable"
	nobody      = 65534
)

// StartPostgres starts a PostgreSQL server and waits until it answers.
func StartPostgres(t testing.TB) *Database {
	t.Helper()
	return Postgres.Start(t)
}

func postgresEngine(t testing.TB) engine {
	t.Helper()
	initdb := needIn(t, "/usr/lib/postgresql/*/bin", "initdb")
	e := engine{
		program: filepath.Join(filepath.Dir(initdb), "postgres"),
		files:   map[string]string{"password": databasePassword},
		install: func(dir string) *exec.Cmd {
			return exec.Command(initdb, "--pgdata", filepath.Join(dir, "data"), "--username", databaseUser, "--pwfile", "password",
				"--auth", "scram-sha-256", "--encoding", "UTF8", "--locale", "C", "--wal-segsize", "1", "--no-sync")
		},
		args: postgresArgs,
		quit: syscall.SIGQUIT, // after SIGKILL a shared memory segment would stay
		open: openPostgres,
		url:  postgresURL,
	}
	if os.Getuid() == 0 { // which PostgreSQL refuses to run as
		e.owner = &syscall.Credential{Uid: nobody, Gid: nobody}
	}
	return e
}

func postgresArgs(dir, port string) []string {
	return []string{
		"-D", filepath.Join(dir, "data"), "-h", "127.0.0.1", "-p", port, "--unix_socket_directories=",
		"--max_connections=300", "--shared_buffers=32MB", "--dynamic_shared_memory_type=mmap",
		"--min_wal_size=16MB", "--max_wal_size=256MB",
	}
}

func openPostgres(addr string) (*sql.DB, error) {
	config, err := pgx.ParseConfig(fmt.Sprintf(postgresURL, databaseUser, databasePassword, addr, "postgres"))
	if err != nil {
		return nil, err
	}
	return stdlib.OpenDB(*config), nil
}
