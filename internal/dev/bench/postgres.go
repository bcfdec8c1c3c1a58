package main

import (
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"syscall"
	"time"

	"github.com/jackc/pgx/v5"
)

// nobody runs PostgreSQL when the benchmark is run by root, whom it refuses.
const nobody = 65534

// postgres is a server with an empty database.
type postgres struct {
	*process
	port, password string
}

func (p postgres) url() string { return p.urlVia(p.port) }

// urlVia is for a relay on another port.
func (p postgres) urlVia(port string) string {
	return fmt.Sprintf("postgres://bench:%s@127.0.0.1:%s/postgres?sslmode=disable", p.password, port)
}

// runPostgres starts a server as it comes, so with fsync and synchronous_commit on, and waits until it answers.
func (r *rig) runPostgres(ctx context.Context) (p postgres, err error) {
	if p.port, err = r.freePort(); err != nil {
		return p, err
	}
	p.password = rand.Text()
	dir := filepath.Join(r.dir, p.port)
	owner, err := r.postgresFolder(dir, p.password)
	if err != nil {
		return p, err
	}
	asOwner := func(program string, args ...string) *exec.Cmd {
		command := exec.Command(postgresProgram(program), args...)
		command.Dir, command.SysProcAttr = dir, &syscall.SysProcAttr{Credential: owner}
		return command
	}
	// --no-sync is only about the files that initdb itself writes.
	output, err := asOwner("initdb", "--pgdata", "data", "--username", "bench", "--pwfile", "password",
		"--auth", "scram-sha-256", "--encoding", "UTF8", "--locale", "C", "--no-sync").CombinedOutput()
	if err != nil {
		return p, fmt.Errorf("initdb: %w: %s", err, output)
	}
	p.process, err = r.runCommand(ctx, p.port,
		asOwner("postgres", "-D", "data", "-h", "127.0.0.1", "-p", p.port, "--unix_socket_directories=", "--max_connections=300"))
	if err != nil {
		return p, err
	}
	p.quit = syscall.SIGQUIT // SIGTERM would wait for its clients, and for a checkpoint
	return p, eventually(ctx, func() (bool, error) {
		conn, err := pgx.Connect(ctx, p.url())
		if err != nil {
			return false, err
		}
		return true, conn.Close(ctx)
	})
}

// postgresFolder makes dir with the password in it, and gives its owner if that is another user.
func (r *rig) postgresFolder(dir, password string) (*syscall.Credential, error) {
	if err := os.Mkdir(dir, 0o700); err != nil {
		return nil, err
	}
	file := filepath.Join(dir, "password")
	if err := os.WriteFile(file, []byte(password), 0o600); err != nil || os.Getuid() != 0 {
		return nil, err
	}
	for _, path := range []string{dir, file} {
		if err := os.Chown(path, nobody, nobody); err != nil {
			return nil, err
		}
	}
	return &syscall.Credential{Uid: nobody, Gid: nobody}, os.Chmod(r.dir, 0o711)
}

// postgresProgram looks first where Debian keeps them.
func postgresProgram(name string) string {
	if found, _ := filepath.Glob("/usr/lib/postgresql/*/bin/" + name); len(found) > 0 {
		return found[len(found)-1]
	}
	return name
}

// startDelay relays to a loopback port, and holds each reply back for a round trip's time, as a network would:
// replies that follow each other are delayed together, not in turn. It ends when its listener is closed.
func startDelay(to string, roundTrip time.Duration) (listener net.Listener, port string, err error) {
	if listener, err = net.Listen("tcp", "127.0.0.1:0"); err != nil {
		return nil, "", err
	}
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go relayLate(client, to, roundTrip)
		}
	}()
	return listener, strconv.Itoa(listener.Addr().(*net.TCPAddr).Port), nil
}

func relayLate(client net.Conn, to string, delay time.Duration) {
	defer client.Close()
	server, err := net.DialTimeout("tcp", "127.0.0.1:"+to, waitLimit)
	if err != nil {
		return
	}
	go func() {
		_, _ = io.Copy(server, client) // however it ends, the link is over
		_ = server.Close()
	}()
	type packet struct {
		data []byte
		due  time.Time
	}
	wire := make(chan packet, 1024)
	go func() {
		defer close(wire)
		for buffer := make([]byte, 64<<10); ; {
			n, err := server.Read(buffer)
			if err != nil {
				return
			}
			wire <- packet{append([]byte(nil), buffer[:n]...), time.Now().Add(delay)}
		}
	}()
	for p := range wire {
		time.Sleep(time.Until(p.due))
		_, _ = client.Write(p.data) // a client that has gone ends the copy above
	}
}
