package testenv

import (
	"database/sql"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/go-sql-driver/mysql"
)

// StartMariaDB starts a MariaDB server and waits until it answers.
func StartMariaDB(t testing.TB) *Database {
	t.Helper()
	return MariaDB.Start(t)
}

func mariaDBEngine(t testing.TB) engine {
	t.Helper()
	server, install := needIn(t, "/usr/sbin", "mariadbd"), Need(t, "mariadb-install-db")
	account := fmt.Sprintf("GRANT ALL ON *.* TO '%s'@'127.0.0.1' IDENTIFIED BY '%s' WITH GRANT OPTION;\n", databaseUser, databasePassword)
	return engine{
		program: server,
		files:   map[string]string{"account.sql": account},
		install: func(dir string) *exec.Cmd {
			return exec.Command(install, append(mariaDBFiles(dir), "--skip-test-db")...)
		},
		args: mariaDBArgs,
		quit: syscall.SIGKILL,
		open: openMariaDB,
		url:  "mysql://%s:%s@%s/%s",
	}
}

// mariaDBFiles are the options that the installer and the server must agree on.
func mariaDBFiles(dir string) []string {
	return []string{
		"--no-defaults", "--datadir=" + filepath.Join(dir, "data"), "--tmpdir=" + dir, "--skip-name-resolve",
		"--innodb-log-file-size=16M", "--innodb-buffer-pool-size=64M",
	}
}

func mariaDBArgs(dir, port string) []string {
	args := append(mariaDBFiles(dir), "--bind-address=127.0.0.1", "--port="+port, "--socket="+filepath.Join(dir, "socket"),
		"--init-file="+filepath.Join(dir, "account.sql"), "--max-connections=300", "--character-set-server=utf8mb4",
		"--innodb-flush-log-at-trx-commit=1", "--innodb-buffer-pool-load-at-startup=0",
		"--key-buffer-size=1M", "--aria-pagecache-buffer-size=4M")
	if os.Getuid() == 0 {
		args = append(args, "--user=root")
	}
	return args
}

func openMariaDB(addr string) (*sql.DB, error) {
	config := mysql.NewConfig()
	config.User, config.Passwd, config.Net, config.Addr = databaseUser, databasePassword, "tcp", addr
	config.Logger = &mysql.NopLogger{}
	connector, err := mysql.NewConnector(config)
	if err != nil {
		return nil, err
	}
	return sql.OpenDB(connector), nil
}
