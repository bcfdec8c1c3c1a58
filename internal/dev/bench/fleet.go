package main

import (
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// fleet is a rig whose shop is the model shop, and whose gateways share a Redis and a ledger.
type fleet struct {
	*rig
	shop      *modelShop
	redisPort string
}

// member is one running gateway.
type member struct {
	*process
	port  string
	admin adminAPI
}

func newFleet(ctx context.Context, stockgate string, size shopSize) (*fleet, error) {
	dir, err := os.MkdirTemp("", "stockgate-bench-")
	if err != nil {
		return nil, err
	}
	f := &fleet{rig: &rig{options: options{stockgate: stockgate}, dir: dir}}
	if f.shop, err = startModelShop(size); err != nil {
		f.rig.close()
		return nil, err
	}
	f.shopPort = f.shop.port
	if _, f.redisPort, err = f.runRedis(ctx); err != nil {
		f.close()
		return nil, err
	}
	return f, nil
}

func (f *fleet) close() {
	f.rig.close()
	f.shop.close()
}

func (f *fleet) sqlite() string { return "sqlite:" + filepath.Join(f.dir, "stockgate.db") }

// join starts a gateway on the named config, and waits until it sells through Redis.
func (f *fleet) join(ctx context.Context, name string, placeholders ...string) (m member, err error) {
	if m.port, err = f.freePort(); err != nil {
		return m, err
	}
	adminPort, err := f.freePort()
	if err != nil {
		return m, err
	}
	m.admin = adminAPI{url: "http://127.0.0.1:" + adminPort + "/api/v1/", token: rand.Text()}
	dir, err := f.configure(name, m.port, append(placeholders, "@ADMIN_PORT@", adminPort, "@TOKEN@", m.admin.token, "@REDIS_PORT@", f.redisPort)...)
	if err != nil {
		return m, err
	}
	if m.process, err = f.run(ctx, m.port, f.stockgate, "serve", "-c", filepath.Join(dir, name)); err != nil {
		return m, err
	}
	_, err = steady(ctx, func() (int, error) { return m.admin.sold(ctx) })
	return m, err
}

// megabytes is the process's resident memory.
func (p *process) megabytes() (float64, error) {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", p.command.Process.Pid))
	if err != nil {
		return 0, err
	}
	_, rest, _ := strings.Cut(string(status), "VmRSS:")
	var kilobytes float64
	_, err = fmt.Sscan(rest, &kilobytes)
	return kilobytes / 1024, err
}
