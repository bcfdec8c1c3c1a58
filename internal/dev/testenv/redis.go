package testenv

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"
)

// Redis is a redis-server that keeps nothing on disk. Kill, Freeze and Thaw come from its Process.
type Redis struct {
	*Process
	t        testing.TB
	addr     string
	program  string
	args     []string
	password string
}

// StartRedis starts a server and waits until it answers. The args are added to its command line.
func StartRedis(t testing.TB, args ...string) *Redis {
	t.Helper()
	r := &Redis{t: t, program: Need(t, "redis-server"), addr: FreeAddr(t)}
	host, port, _ := strings.Cut(r.addr, ":")
	r.args = append([]string{"--bind", host, "--port", port, "--dir", t.TempDir(), "--save", ""}, args...)
	if i := slices.Index(args, "--requirepass"); i >= 0 && i+1 < len(args) {
		r.password = args[i+1]
	}
	r.Start()
	return r
}

// Start brings a killed server back on the same address, empty.
func (r *Redis) Start() {
	r.t.Helper()
	r.Process = StartProcess(r.t, exec.Command(r.program, r.args...))
	r.WaitReady(func() bool {
		reply, err := r.do("PING")
		return err == nil && reply == "PONG"
	})
}

// Addr is the server's host and port.
func (r *Redis) Addr() string { return r.addr }

// URL is what a config names the server by, with the password given to --requirepass.
func (r *Redis) URL() string {
	if r.password != "" {
		return "redis://:" + r.password + "@" + r.addr
	}
	return "redis://" + r.addr
}

// Do runs one command. Nil is "", and an array has a line for each element. An error reply fails the test.
func (r *Redis) Do(args ...string) string {
	r.t.Helper()
	reply, err := r.do(args...)
	if err != nil {
		r.t.Fatalf("redis %s: %v", args[0], err)
	}
	return reply
}

// Calls is how many commands the server has run, those inside scripts too, but for the INFO and AUTH that ask it.
func (r *Redis) Calls() int {
	r.t.Helper()
	total := 0
	for command, calls := range r.commandStats() {
		if command != "info" && command != "auth" {
			total += calls
		}
	}
	return total
}

// CallsOf is how often the server has run one command.
func (r *Redis) CallsOf(command string) int {
	r.t.Helper()
	return r.commandStats()[strings.ToLower(command)]
}

func (r *Redis) commandStats() map[string]int {
	r.t.Helper()
	stats := map[string]int{}
	for line := range strings.Lines(r.Do("INFO", "commandstats")) {
		var command string
		var calls int
		if _, err := fmt.Sscanf(strings.Replace(line, ":", " ", 1), "cmdstat_%s calls=%d", &command, &calls); err == nil {
			stats[command] = calls
		}
	}
	return stats
}

// do uses a connection of its own and no client library, so that it sends nothing else and leaves no goroutine.
func (r *Redis) do(args ...string) (string, error) {
	conn, err := net.DialTimeout("tcp", r.addr, waitLimit)
	if err != nil {
		return "", err
	}
	defer func() { _ = conn.Close() }()
	if err := conn.SetDeadline(time.Now().Add(waitLimit)); err != nil {
		return "", err
	}
	if r.password != "" {
		if _, err := exchange(conn, "AUTH", r.password); err != nil {
			return "", err
		}
	}
	return exchange(conn, args...)
}

func exchange(conn net.Conn, args ...string) (string, error) {
	command := fmt.Appendf(nil, "*%d\r\n", len(args))
	for _, arg := range args {
		command = fmt.Appendf(command, "$%d\r\n%s\r\n", len(arg), arg)
	}
	if _, err := conn.Write(command); err != nil {
		return "", err
	}
	return readReply(bufio.NewReader(conn))
}

func readReply(in *bufio.Reader) (string, error) {
	line, err := in.ReadString('\n')
	if err != nil {
		return "", err
	}
	kind, text := line[0], strings.TrimRight(line[1:], "\r\n")
	switch kind {
	case '+', ':':
		return text, nil
	case '-':
		return "", fmt.Errorf("the server replied: %s", text)
	}
	size, err := strconv.Atoi(text)
	if err != nil || size < 0 {
		return "", err
	}
	if kind == '$' {
		data := make([]byte, size+len("\r\n"))
		_, err := io.ReadFull(in, data)
		return string(data[:size]), err
	}
	elements := make([]string, size)
	for i := range elements {
		if elements[i], err = readReply(in); err != nil {
			return "", err
		}
	}
	return strings.Join(elements, "\n"), nil
}
