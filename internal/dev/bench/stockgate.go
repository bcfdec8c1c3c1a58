package main

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"path/filepath"
	"strconv"
	"strings"
)

const (
	sqliteLedger = "sqlite:stockgate.db"
	limitPath    = "/backend/limit"
	proxyPath    = "/backend/proxy"
	orderPath    = "/backend/order"
)

// startStockgate runs the built binary, with a Redis and a SQLite ledger.
func startStockgate(ctx context.Context, r *rig) (*contender, error) {
	return r.runStockgate(ctx, sqliteLedger, size{})
}

// startOnPostgres gives it a PostgreSQL of its own instead, and charges it for that too.
func startOnPostgres(ctx context.Context, r *rig) (*contender, error) {
	database, err := r.runPostgres(ctx)
	if err != nil {
		return nil, err
	}
	c, err := r.runStockgate(ctx, database.url(), size{})
	if err != nil {
		return nil, err
	}
	c.processes = append(c.processes, database.process)
	return c, nil
}

func (r *rig) runStockgate(ctx context.Context, ledger string, s size) (*contender, error) {
	redis, redisPort, err := r.runRedis(ctx)
	if err != nil {
		return nil, err
	}
	port, err := r.freePort()
	if err != nil {
		return nil, err
	}
	adminPort, err := r.freePort()
	if err != nil {
		return nil, err
	}
	admin := adminAPI{url: "http://127.0.0.1:" + adminPort + "/api/v1/", token: rand.Text()}
	stock := cmp.Or(s.stock, r.row.stock)
	dir, err := r.configure("stockgate.yaml", port, "@LEDGER@", ledger,
		"@ADMIN_PORT@", adminPort, "@TOKEN@", admin.token, "@REDIS_PORT@", redisPort, "@STOCK@", strconv.Itoa(stock),
		"@LIMIT@", cmp.Or(r.row.limit, "rate: 1/m"), "@MORE_ITEMS@", s.itemLines(stock), "@MORE_ROUTES@", s.routeLines(),
		"@TLS@", r.ifTLS(`server: {tls: {cert_file: "@CERTIFICATE@", key_file: "@CERTIFICATE@"}}`))
	if err != nil {
		return nil, err
	}
	gateway, err := r.run(ctx, port, r.stockgate, "serve", "-c", filepath.Join(dir, "stockgate.yaml"))
	if err != nil {
		return nil, err
	}
	sold := func(ctx context.Context) (int, error) {
		return steady(ctx, func() (int, error) { return admin.sold(ctx) })
	}
	_, err = sold(ctx) // it waits for the gateway to find its Redis
	return &contender{port: port, processes: []*process{gateway, redis}, redis: redis, sold: sold, admin: &admin, moreItems: s.moreItems}, err
}

type adminAPI struct{ url, token string }

// sold reads the ledger. It fails while a unit is still held, or the gateway does without Redis.
func (a adminAPI) sold(ctx context.Context) (int, error) {
	var status struct {
		Mode   string
		Ledger struct{ Up bool }
	}
	if err := a.get(ctx, "status", &status); err != nil {
		return 0, err
	}
	if !status.Ledger.Up {
		return 0, errors.New("the gateway's ledger is not ready")
	}
	if status.Mode != "redis" {
		return 0, fmt.Errorf("the gateway is in %s mode; want redis", status.Mode)
	}
	var sale struct {
		Items map[string]struct{ Held, Sold int }
	}
	if err := a.get(ctx, "sales/bench", &sale); err != nil {
		return 0, err
	}
	sold := 0
	for _, item := range sale.Items {
		if item.Held > 0 {
			return 0, fmt.Errorf("%d holds were never settled", item.Held)
		}
		sold += item.Sold
	}
	return sold, nil
}

// allocations is the Go runtime's count since the gateway started.
func (a adminAPI) allocations(ctx context.Context) (count float64, err error) {
	const name = "go_memstats_mallocs_total"
	url := strings.TrimSuffix(a.url, "api/v1/") + "metrics"
	got, err := call(ctx, http.MethodGet, url, "", http.Header{"Authorization": {"Bearer " + a.token}})
	if err != nil {
		return 0, err
	}
	_, rest, _ := strings.Cut(string(got.body), "\n"+name+" ")
	if _, err := fmt.Sscan(rest, &count); err != nil {
		return 0, fmt.Errorf("/metrics answered %d, without %s", got.status, name)
	}
	return count, nil
}

func (a adminAPI) get(ctx context.Context, path string, into any) error {
	got, err := call(ctx, http.MethodGet, a.url+path, "", http.Header{"Authorization": {"Bearer " + a.token}})
	if err != nil {
		return err
	}
	if got.status != http.StatusOK {
		return fmt.Errorf("the admin API answered %s with %d %s", path, got.status, got.body)
	}
	return json.Unmarshal(got.body, into)
}

func (a adminAPI) patch(ctx context.Context, path, body string) error {
	got, err := call(ctx, http.MethodPatch, a.url+path, body, http.Header{"Authorization": {"Bearer " + a.token}})
	if err == nil && got.status != http.StatusOK {
		return fmt.Errorf("the admin API answered %s with %d %s", path, got.status, got.body)
	}
	return err
}
