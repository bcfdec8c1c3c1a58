package main

import (
	"context"
	"fmt"
	"net/http"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
)

const nginxSaleKey = "{1001}:sale"

// startNginx runs nginx with a worker for each core, and a Redis that holds the row's stock.
func startNginx(ctx context.Context, r *rig) (*contender, error) {
	redis, redisPort, err := r.runRedis(ctx)
	if err != nil {
		return nil, err
	}
	if _, err := askRedis(ctx, redisPort, "HSET", nginxSaleKey, "stock", strconv.Itoa(r.row.stock), "limit", "1"); err != nil {
		return nil, err
	}
	port, err := r.freePort()
	if err != nil {
		return nil, err
	}
	nginx, err := r.runNginx(ctx, port, redisPort, r.cores())
	if err != nil {
		return nil, err
	}
	sold := func(ctx context.Context) (int, error) {
		return steady(ctx, func() (int, error) {
			left, err := askRedis(ctx, redisPort, "HGET", nginxSaleKey, "stock")
			return r.row.stock - left, err
		})
	}
	return &contender{port: port, processes: []*process{nginx, redis}, redis: redis, sold: sold}, nil
}

func (r *rig) runNginx(ctx context.Context, port, redisPort string, workers int) (*process, error) {
	dir, err := r.configure("nginx.conf", port, "@WORKERS@", strconv.Itoa(workers), "@LUA_DIR@", r.dir, "@REDIS_PORT@", redisPort,
		"@TLS@", r.ifTLS(" ssl; ssl_protocols TLSv1.3; ssl_certificate @CERTIFICATE@; ssl_certificate_key @CERTIFICATE@"))
	if err != nil {
		return nil, err
	}
	return r.run(ctx, port, "nginx", "-p", dir, "-e", "stderr", "-c", "nginx.conf")
}

// shopOrders is how many requests the shop has had, by its own count.
func (r *rig) shopOrders(ctx context.Context) (int, error) {
	got, err := call(ctx, http.MethodGet, "http://127.0.0.1:"+r.shopPort+"/seen", "", http.Header{})
	if err != nil {
		return 0, err
	}
	r.shopAsked++
	_, counts, _ := strings.Cut(string(got.body), "accepts handled requests")
	var accepted, handled, requests int
	if _, err := fmt.Sscan(counts, &accepted, &handled, &requests); err != nil {
		return 0, fmt.Errorf("the shop's status %q: %w", got.body, err)
	}
	return requests - r.shopAsked, nil
}

// askRedis runs a command that answers with a number.
func askRedis(ctx context.Context, port string, command ...string) (int, error) {
	output, err := exec.CommandContext(ctx, "redis-cli", append([]string{"-h", "127.0.0.1", "-p", port}, command...)...).Output()
	if err != nil {
		return 0, fmt.Errorf("redis-cli %s: %w", command[0], err)
	}
	return strconv.Atoi(strings.TrimSpace(string(output)))
}

// startHAProxy runs HAProxy with a thread for each core. It sells nothing.
func startHAProxy(ctx context.Context, r *rig) (*contender, error) {
	port, err := r.freePort()
	if err != nil {
		return nil, err
	}
	dir, err := r.configure("haproxy.cfg", port, "@WORKERS@", strconv.Itoa(r.cores()))
	if err != nil {
		return nil, err
	}
	haproxy, err := r.run(ctx, port, "haproxy", "-db", "-f", filepath.Join(dir, "haproxy.cfg"))
	if err != nil {
		return nil, err
	}
	return &contender{port: port, processes: []*process{haproxy}, sold: func(context.Context) (int, error) { return 0, nil }}, nil
}
