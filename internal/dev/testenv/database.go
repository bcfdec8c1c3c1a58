package testenv

import (
	"context"
	"crypto/sha256"
	"database/sql"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
)

const (
	databaseUser     = "stockgate"
	databasePassword = "db-s3cret"
)

// engine is what differs between database servers.
type engine struct {
	program string
	owner   *syscall.Credential // whom the server runs as; nil for this user
	install func(dir string) *exec.Cmd
	files   map[string]string // written into dir before install runs
	args    func(dir, port string) []string
	quit    syscall.Signal // the quickest end that leaves nothing outside dir
	open    func(addr string) (*sql.DB, error)
	url     string // a format for user, password, address and database
}

// Database is a database server with durable commits and a password.
type Database struct {
	t         testing.TB
	engine    engine
	addr, dir string
	front     string // the address in URLs: addr, or that of a pooler
	args      []string
	process   *Process
	databases atomic.Int64
}

func startDatabase(t testing.TB, e engine, args []string) *Database {
	t.Helper()
	// Not t.TempDir, which another user cannot enter, and whose path can be too long for a socket.
	dir, err := os.MkdirTemp("", "stockgate-db-")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	if err := e.fill(dir); err != nil {
		t.Fatalf("cannot make a data folder for %s: %v", e.program, err)
	}
	d := &Database{t: t, engine: e, addr: FreeAddr(t), dir: dir, args: args}
	d.front = d.addr
	d.Start()
	return d
}

// fill copies a freshly installed data folder into dir. Installing takes seconds, so all test binaries share one.
func (e engine) fill(dir string) error {
	program, err := os.Stat(e.program)
	if err != nil {
		return err
	}
	recipe := sha256.Sum256(fmt.Append(nil, os.Getuid(), program.ModTime().Unix(), e.install("").Args, e.files))
	template := filepath.Join(os.TempDir(), fmt.Sprintf("stockgate-%s-%x", program.Name(), recipe[:6]))
	lock, err := os.OpenFile(template+".lock", os.O_CREATE|os.O_RDWR, 0o600)
	if err != nil {
		return err
	}
	defer func() { _ = lock.Close() }()
	if err := syscall.Flock(int(lock.Fd()), syscall.LOCK_EX); err != nil {
		return err
	}
	if _, err := os.Stat(filepath.Join(template, "complete")); err != nil {
		if err := e.installIn(template); err != nil {
			return err
		}
	}
	if err := os.CopyFS(dir, os.DirFS(template)); err != nil {
		return err
	}
	return e.handOver(dir)
}

func (e engine) installIn(dir string) error {
	if err := os.RemoveAll(dir); err != nil {
		return err
	}
	if err := os.Mkdir(dir, 0o700); err != nil {
		return err
	}
	for name, text := range e.files {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			return err
		}
	}
	if err := e.handOver(dir); err != nil {
		return err
	}
	if out, err := e.asOwner(e.install(dir), dir).CombinedOutput(); err != nil {
		return fmt.Errorf("%w\n%s", err, out)
	}
	return os.WriteFile(filepath.Join(dir, "complete"), nil, 0o600)
}

// handOver makes all of dir private to the server's user.
func (e engine) handOver(dir string) error {
	return filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			err = os.Chmod(path, 0o700)
		}
		if err == nil && e.owner != nil {
			err = os.Lchown(path, int(e.owner.Uid), int(e.owner.Gid))
		}
		return err
	})
}

func (e engine) asOwner(cmd *exec.Cmd, dir string) *exec.Cmd {
	cmd.Dir = dir
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: e.owner}
	return cmd
}

// needIn is Need for a program that packages put in a folder outside PATH. The last match of the glob wins.
// STOCKGATE_TEST_BIN names a folder to take it from instead.
func needIn(t testing.TB, glob, program string) string {
	t.Helper()
	if bin := os.Getenv("STOCKGATE_TEST_BIN"); bin != "" {
		return Need(t, filepath.Join(bin, program))
	}
	if found, _ := filepath.Glob(filepath.Join(glob, program)); len(found) > 0 {
		return found[len(found)-1]
	}
	return Need(t, program)
}

// Start brings a crashed server back on the same address, with what it had committed.
func (d *Database) Start() {
	d.t.Helper()
	_, port, _ := strings.Cut(d.addr, ":")
	p := StartProcess(d.t, d.engine.asOwner(exec.Command(d.engine.program, append(d.engine.args(d.dir, port), d.args...)...), d.dir))
	d.process = p
	d.t.Cleanup(func() {
		signalFamily(p, syscall.SIGCONT)
		p.Signal(d.engine.quit)
		p.Wait()
	})
	p.WaitReady(func() bool { return d.Exec("SELECT 1") == nil })
}

// Addr is the server's host and port.
func (d *Database) Addr() string { return d.addr }

// NewDatabase creates an empty database and gives its URL.
func (d *Database) NewDatabase(t testing.TB) string {
	t.Helper()
	name := fmt.Sprint("test", d.databases.Add(1))
	if err := d.Exec("CREATE DATABASE " + name); err != nil {
		t.Fatalf("cannot create a database: %v", err)
	}
	return fmt.Sprintf(d.engine.url, databaseUser, databasePassword, d.front, name)
}

// Exec runs a statement on a connection of its own, outside any database that NewDatabase made.
func (d *Database) Exec(statement string) error {
	db, err := d.engine.open(d.addr)
	if err != nil {
		return err
	}
	defer func() { _ = db.Close() }()
	ctx, cancel := context.WithTimeout(context.Background(), waitLimit)
	defer cancel()
	_, err = db.ExecContext(ctx, statement)
	return err
}

// Crash kills every process of the server, and keeps its data.
func (d *Database) Crash() {
	d.t.Helper()
	d.process.Freeze() // or it could fork a child that is missed
	children := signalFamily(d.process, syscall.SIGKILL)
	d.process.Kill()
	for _, pid := range children {
		Eventually(d.t, "the server's children end", func() bool { return ended(pid) })
	}
}

// Freeze stops every process of the server. Its sockets stay open.
func (d *Database) Freeze() {
	d.t.Helper()
	d.process.Freeze()
	signalFamily(d.process, syscall.SIGSTOP)
}

// Thaw lets a frozen server go on.
func (d *Database) Thaw() { signalFamily(d.process, syscall.SIGCONT) }

// signalFamily signals a process's children, which it returns, and then the process. A process group would not do:
// each of PostgreSQL's children leads its own.
func signalFamily(p *Process, signal syscall.Signal) []int {
	if p.Exited() {
		return nil
	}
	var pids []int
	for _, field := range strings.Fields(children(p.Pid())) {
		if pid, err := strconv.Atoi(field); err == nil {
			_ = syscall.Kill(pid, signal)
			pids = append(pids, pid)
		}
	}
	p.Signal(signal)
	return pids
}
