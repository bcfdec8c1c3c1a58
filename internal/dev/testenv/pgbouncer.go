package testenv

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// PoolerParameter ends the URLs of a PgBouncer's databases.
const PoolerParameter = "&default_query_exec_mode=cache_describe"

// behindPgBouncer makes the URLs of a server's new databases lead through a pool in transaction mode, which keeps
// no prepared statements.
func behindPgBouncer(t testing.TB, d *Database) *Database {
	t.Helper()
	program := needIn(t, "/usr/sbin", "pgbouncer")
	d.front, d.engine.url = FreeAddr(t), d.engine.url+PoolerParameter
	settings := fmt.Sprintf(`[databases]
* = host=127.0.0.1 port=%s
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = %s
unix_socket_dir =
auth_type = scram-sha-256
auth_file = users.txt
pool_mode = transaction
max_client_conn = 300
server_login_retry = 1
`, portOf(d.addr), portOf(d.front))
	version, err := exec.Command(program, "--version").Output()
	if err != nil {
		t.Fatal(err)
	}
	if strings.TrimPrefix(string(version), "PgBouncer ") >= "1.21" { // earlier ones do not know the setting
		settings += "max_prepared_statements = 0\n"
	}
	for name, text := range map[string]string{"pgbouncer.ini": settings, "users.txt": fmt.Sprintf("%q %q\n", databaseUser, databasePassword)} {
		if err := os.WriteFile(filepath.Join(d.dir, name), []byte(text), 0o644); err != nil { //nolint:gosec // the server's user reads it
			t.Fatal(err)
		}
	}
	StartProcess(t, d.engine.asOwner(exec.Command(program, "pgbouncer.ini"), d.dir)).WaitReady(func() bool {
		conn, err := net.Dial("tcp", d.front)
		return err == nil && conn.Close() == nil
	})
	return d
}
