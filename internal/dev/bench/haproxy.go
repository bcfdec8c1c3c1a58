package main

import (
	"context"
	"path/filepath"
	"runtime"
	"strconv"
)

// startHAProxy runs HAProxy with a thread for each core. It sells nothing.
func startHAProxy(ctx context.Context, r *rig) (*contender, error) {
	port, err := r.freePort()
	if err != nil {
		return nil, err
	}
	dir, err := r.configure("haproxy.cfg", port, "@WORKERS@", strconv.Itoa(runtime.NumCPU()))
	if err != nil {
		return nil, err
	}
	haproxy, err := r.run(ctx, port, "haproxy", "-db", "-f", filepath.Join(dir, "haproxy.cfg"))
	if err != nil {
		return nil, err
	}
	return &contender{port: port, processes: []*process{haproxy}, sold: func(context.Context) (int, error) { return 0, nil }}, nil
}
