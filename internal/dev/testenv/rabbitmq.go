package testenv

import (
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
)

// RabbitMQ is a node with an epmd of its own. Kill, Freeze and Thaw come from its Process.
type RabbitMQ struct {
	*Process
	t       testing.TB
	addr    string
	program string
	dir     string
	env     []string
}

// StartRabbitMQ starts a node and waits until it answers, which takes seconds: share one where you can.
// Each setting is a line of rabbitmq.conf.
func StartRabbitMQ(t testing.TB, settings ...string) *RabbitMQ {
	t.Helper()
	// The script on Debian's PATH insists on the system's user and folders.
	r := &RabbitMQ{t: t, program: needIn(t, "/usr/lib/rabbitmq/bin", "rabbitmq-server"), addr: FreeAddr(t), dir: t.TempDir()}
	epmdAddr := FreeAddr(t)
	// A node that finds no epmd starts one, which would outlive the test.
	epmd := StartProcess(t, exec.Command(Need(t, "epmd"), "-address", "127.0.0.1", "-port", portOf(epmdAddr)))
	epmd.WaitReady(func() bool {
		conn, err := net.Dial("tcp", epmdAddr)
		return err == nil && conn.Close() == nil
	})
	in := func(name string) string { return filepath.Join(r.dir, name) }
	if err := os.WriteFile(in("rabbitmq.conf"), []byte(strings.Join(settings, "\n")+"\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	r.env = []string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + r.dir, "LANG=C.UTF-8",
		"ERL_EPMD_ADDRESS=127.0.0.1", "ERL_EPMD_PORT=" + portOf(epmdAddr),
		"RUNNING_UNDER_SYSTEMD=true", // the script then becomes the node, instead of its parent
		"RABBITMQ_NODENAME=rabbit@localhost", "RABBITMQ_DIST_PORT=" + portOf(FreeAddr(t)),
		"RABBITMQ_NODE_IP_ADDRESS=127.0.0.1", "RABBITMQ_NODE_PORT=" + portOf(r.addr),
		"RABBITMQ_CONF_ENV_FILE=" + in("env.conf"), "RABBITMQ_CONFIG_FILE=" + in("rabbitmq.conf"),
		"RABBITMQ_ADVANCED_CONFIG_FILE=" + in("advanced.config"), "RABBITMQ_ENABLED_PLUGINS_FILE=" + in("plugins"),
		"RABBITMQ_MNESIA_BASE=" + in("data"), "RABBITMQ_LOG_BASE=" + in("log"), "RABBITMQ_LOGS=-",
		"RABBITMQ_SERVER_ADDITIONAL_ERL_ARGS=+S 2 +sbwt none +sbwtdcpu none +sbwtdio none -kernel inet_dist_use_interface {127,0,0,1}",
	}
	r.Start()
	return r
}

func portOf(addr string) string {
	_, port, _ := net.SplitHostPort(addr)
	return port
}

// Start brings a killed node back on the same address, with what it had on disk.
func (r *RabbitMQ) Start() {
	r.t.Helper()
	cmd := exec.Command(r.program)
	cmd.Dir, cmd.Env = r.dir, r.env
	r.Process = StartProcess(r.t, cmd)
	// On a busy machine its start outlasts the usual waitLimit.
	for giveUp := time.Now().Add(4 * waitLimit); ; time.Sleep(100 * time.Millisecond) {
		conn, err := amqp.Dial(r.URL())
		if err == nil {
			_ = conn.Close()
			return
		}
		if r.Exited() || time.Now().After(giveUp) {
			r.t.Fatalf("RabbitMQ did not start: %v", err)
		}
	}
}

// Addr is the node's host and port.
func (r *RabbitMQ) Addr() string { return r.addr }

// URL is what a config names the node by.
func (r *RabbitMQ) URL() string { return "amqp://guest:guest@" + r.addr + "/" }

// With lends a channel on a connection of its own. An error fails the test.
func (r *RabbitMQ) With(use func(*amqp.Channel) error) {
	r.t.Helper()
	conn, err := amqp.Dial(r.URL())
	if err != nil {
		r.t.Fatalf("RabbitMQ: %v", err)
	}
	defer func() { _ = conn.Close() }()
	channel, err := conn.Channel()
	if err == nil {
		err = use(channel)
	}
	if err != nil {
		r.t.Fatalf("RabbitMQ: %v", err)
	}
}

// Declare makes a durable queue.
func (r *RabbitMQ) Declare(queue string) {
	r.t.Helper()
	r.With(func(c *amqp.Channel) error {
		_, err := c.QueueDeclare(queue, true, false, false, false, nil)
		return err
	})
}

// Take removes and returns what a queue holds.
func (r *RabbitMQ) Take(queue string) (all []amqp.Delivery) {
	r.t.Helper()
	r.With(func(c *amqp.Channel) error {
		for {
			m, ok, err := c.Get(queue, true)
			if !ok {
				return err
			}
			all = append(all, m)
		}
	})
	return all
}
