package main

import (
	"context"
	"crypto/tls"
	"embed"
	"fmt"
	"io/fs"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// files holds the contenders' configs and the load.
//
//go:embed files
var files embed.FS

// rig is one row's folder, shop and processes. Everything listens on 127.0.0.1.
type rig struct {
	options
	row       row
	dir       string
	shopPort  string
	trust     *tls.Config // for the contenders, if the row has TLS
	shopAsked int         // how often shopOrders has called
	ports     []string
	processes []*process
}

func newRig(ctx context.Context, o options, row row) (*rig, error) {
	dir, err := os.MkdirTemp("", "stockgate-bench-")
	if err != nil {
		return nil, err
	}
	r := &rig{options: o, row: row, dir: dir}
	if err := r.prepare(ctx); err != nil {
		r.close()
		return nil, err
	}
	return r, nil
}

func (r *rig) prepare(ctx context.Context) error {
	contents, err := fs.Sub(files, "files")
	if err != nil {
		return err
	}
	if err := os.CopyFS(r.dir, contents); err != nil {
		return err
	}
	if r.shopPort, err = r.freePort(); err != nil {
		return err
	}
	// The shop only serves /backend, so it never dials the port given for Redis.
	if _, err = r.runNginx(ctx, r.shopPort, r.shopPort, 1); err == nil && r.row.tls {
		r.trust, err = writeCertificate(r.dir)
	}
	return err
}

func (r *rig) close() {
	for _, p := range slices.Backward(r.processes) {
		p.stop()
	}
	_ = os.RemoveAll(r.dir)
}

// freePort never gives a port twice, since the last one may not be bound yet.
func (r *rig) freePort() (string, error) {
	for {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			return "", fmt.Errorf("no free port: %w", err)
		}
		port := strconv.Itoa(listener.Addr().(*net.TCPAddr).Port)
		_ = listener.Close()
		if !slices.Contains(r.ports, port) {
			r.ports = append(r.ports, port)
			return port, nil
		}
	}
}

// configure gives the program on port a folder of its own, with the named config and its @PLACEHOLDERS@ filled in.
func (r *rig) configure(name, port string, placeholders ...string) (dir string, err error) {
	text, err := files.ReadFile("files/" + name)
	if err != nil {
		return "", err
	}
	dir = filepath.Join(r.dir, port)
	if err := os.Mkdir(dir, 0o755); err != nil {
		return "", err
	}
	fill := strings.NewReplacer(append(placeholders, "@DIR@", dir, "@PORT@", port, "@BACKEND_PORT@", r.shopPort)...)
	return dir, os.WriteFile(filepath.Join(dir, name), []byte(fill.Replace(string(text))), 0o600)
}

// ifTLS is a part of a contender's config, with the path of the certificate in place of @CERTIFICATE@.
func (r *rig) ifTLS(text string) string {
	if r.trust == nil {
		return ""
	}
	return strings.ReplaceAll(text, "@CERTIFICATE@", filepath.Join(r.dir, certificateFile))
}

// run starts a server, and waits until it listens on port. The rig stops it when it closes.
func (r *rig) run(ctx context.Context, port, program string, args ...string) (*process, error) {
	return r.runCommand(ctx, port, exec.Command(program, args...))
}

func (r *rig) runCommand(ctx context.Context, port string, command *exec.Cmd) (*process, error) {
	if r.oneCore && port != r.shopPort {
		command = onFirstCore(command)
	}
	p, err := startProcess(filepath.Join(r.dir, port+".log"), command)
	if err != nil {
		return nil, err
	}
	r.processes = append(r.processes, p)
	return p, p.awaitPort(ctx, port)
}

// runRedis starts a Redis for one contender alone, so that its CPU time can be charged.
func (r *rig) runRedis(ctx context.Context) (p *process, port string, err error) {
	if port, err = r.freePort(); err != nil {
		return nil, "", err
	}
	p, err = r.run(ctx, port, "redis-server", "--bind", "127.0.0.1", "--port", port, "--save", "", "--dir", r.dir)
	return p, port, err
}
