package testenv

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
)

// mysqlEngine is Oracle's MySQL, 5.7 or later. Its limits and its way of signing in are left at their defaults.
func mysqlEngine(t testing.TB) engine {
	t.Helper()
	server := needIn(t, "/usr/sbin", "mysqld")
	account := fmt.Sprintf("CREATE USER IF NOT EXISTS '%[1]s'@'127.0.0.1' IDENTIFIED BY '%[2]s';\n"+
		"GRANT ALL ON *.* TO '%[1]s'@'127.0.0.1' WITH GRANT OPTION;\n", databaseUser, databasePassword)
	return engine{
		program: server,
		files:   map[string]string{"account.sql": account},
		install: func(dir string) *exec.Cmd {
			return exec.Command(server, append(mysqlFiles(dir), "--initialize-insecure")...)
		},
		args: func(dir, port string) []string {
			return append(mysqlFiles(dir), "--bind-address=127.0.0.1", "--port="+port, "--socket="+filepath.Join(dir, "socket"),
				"--init-file="+filepath.Join(dir, "account.sql"), "--max-connections=300", "--performance-schema=0",
				"--secure-file-priv=NULL", "--loose-mysqlx=0", "--lc-messages-dir="+filepath.Join(filepath.Dir(server), "../share/mysql"))
		},
		quit: syscall.SIGKILL,
		open: openMariaDB,
		url:  "mysql://%s:%s@%s/%s",
	}
}

// mysqlFiles are the options that the installer and the server must agree on.
func mysqlFiles(dir string) []string {
	if os.Getuid() == 0 {
		return append(mariaDBFiles(dir), "--user=root")
	}
	return mariaDBFiles(dir)
}
