package main

import (
	"context"
	"crypto/rand"
	"errors"
	"flag"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
)

// study is a rig with a PostgreSQL, on which fleets of gateways come and go.
type study struct {
	*rig
	database  postgres
	databases int
}

func newStudy(ctx context.Context, stockgate string) (*study, error) {
	r, err := newRig(ctx, options{stockgate: stockgate}, row{})
	if err != nil {
		return nil, err
	}
	s := &study{rig: r}
	if s.database, err = r.runPostgres(ctx); err != nil {
		r.close()
		return nil, err
	}
	return s, nil
}

// newDatabase makes an empty database whose commits each take so much longer, and gives its URL through a port.
func (s *study) newDatabase(ctx context.Context, port string, commit time.Duration) (string, error) {
	conn, err := pgx.Connect(ctx, s.database.url())
	if err != nil {
		return "", err
	}
	defer conn.Close(ctx)
	s.databases++
	name := fmt.Sprint("study", s.databases)
	for _, statement := range []string{
		"CREATE DATABASE " + name,
		// The server sleeps before it flushes, with the transaction's locks still held, as on a slow disk.
		fmt.Sprintf("ALTER DATABASE %s SET commit_delay = %d", name, commit.Microseconds()),
		"ALTER DATABASE " + name + " SET commit_siblings = 0",
	} {
		if _, err := conn.Exec(ctx, statement); err != nil {
			return "", err
		}
	}
	return strings.Replace(s.database.urlVia(port), "/postgres?", "/"+name+"?", 1), nil
}

// layout describes a fleet. roundTrip is the delay to its ledger, and commit what a flush takes beyond the disk's own.
type layout struct {
	gateways, stock   int
	roundTrip, commit time.Duration
	redis             bool
}

// team is a running fleet, with a ledger and a Redis of its own.
type team struct {
	layout
	members   []member
	processes []*process
	relay     net.Listener
}

func (s *study) field(ctx context.Context, l layout) (t *team, err error) {
	t = &team{layout: l}
	port, redis := s.database.port, ""
	if l.roundTrip > 0 {
		if t.relay, port, err = startDelay(port, l.roundTrip); err != nil {
			return nil, err
		}
	}
	ledger, err := s.newDatabase(ctx, port, l.commit)
	if err != nil {
		return nil, err
	}
	if l.redis {
		server, port, err := s.runRedis(ctx)
		if err != nil {
			return nil, err
		}
		t.processes, redis = append(t.processes, server), `redis: {url: "redis://127.0.0.1:`+port+`"}`
	}
	for range l.gateways {
		m, err := s.runMember(ctx, "@LEDGER@", ledger, "@REDIS@", redis, "@STOCK@", strconv.Itoa(l.stock))
		if err != nil {
			return nil, err
		}
		t.members, t.processes = append(t.members, m), append([]*process{m.process}, t.processes...)
	}
	_, err = t.count(ctx)
	return t, err
}

func (s *study) runMember(ctx context.Context, placeholders ...string) (m member, err error) {
	if m.port, err = s.freePort(); err != nil {
		return m, err
	}
	adminPort, err := s.freePort()
	if err != nil {
		return m, err
	}
	m.admin = adminAPI{url: "http://127.0.0.1:" + adminPort + "/api/v1/", token: rand.Text()}
	dir, err := s.configure("study.yaml", m.port, append(placeholders, "@ADMIN_PORT@", adminPort, "@TOKEN@", m.admin.token)...)
	if err != nil {
		return m, err
	}
	m.process, err = s.run(ctx, m.port, s.stockgate, "serve", "-c", filepath.Join(dir, "study.yaml"))
	return m, err
}

func (t *team) close() {
	for _, p := range t.processes {
		p.stop()
	}
	if t.relay != nil {
		_ = t.relay.Close()
	}
}

// work is what a fleet's ledger has done so far.
type work struct{ sold, claims, commits int }

// count waits until every hold is settled. It fails unless each gateway is in the mode that the layout asks for.
func (t *team) count(ctx context.Context) (w work, err error) {
	w.sold, err = steady(ctx, func() (int, error) {
		w = work{}
		for _, m := range t.members {
			var status struct {
				Mode   string
				Ledger struct{ Claims, Commits int }
			}
			if err := m.admin.get(ctx, "status", &status); err != nil {
				return 0, err
			}
			if (status.Mode == "redis") != t.redis {
				return 0, fmt.Errorf("a gateway is in %s mode", status.Mode)
			}
			w.claims, w.commits = w.claims+status.Ledger.Claims, w.commits+status.Ledger.Commits
		}
		var sale struct {
			Items map[string]struct{ Held, Sold int }
		}
		if err := t.members[0].admin.get(ctx, "sales/bench", &sale); err != nil {
			return 0, err
		}
		if held := sale.Items["1001"].Held; held > 0 {
			return 0, fmt.Errorf("%d holds were never settled", held)
		}
		return sale.Items["1001"].Sold, nil
	})
	return w, err
}

// medianOf takes one figure from each round.
func medianOf[T any](rounds []T, figure func(T) float64) float64 {
	values := make([]float64, len(rounds))
	for i, r := range rounds {
		values[i] = figure(r)
	}
	return median(values)
}

// scenario is a measurement with a target of its own, and no peer.
type scenario interface {
	declare(flags *flag.FlagSet)
	check() error
	// measure prints its figures. A missed target is a figure; a broken promise is an error.
	measure(ctx context.Context, stockgate string) error
}

// runScenario takes what is left of the command line: a scenario's name, and its flags.
func runScenario(ctx context.Context, stockgate string, args []string) error {
	s := map[string]scenario{"peak": &peak{}, "overload": &overload{}, "redis": &rush{}, "hot": &hot{}, "guards": &guards{}, "scale": &scale{}, "room": &waitingRoom{}}[args[0]]
	if s == nil {
		return fmt.Errorf("there is no scenario %q; choose peak, overload, redis, hot, guards, scale or room, or rows with -rows", args[0])
	}
	flags := flag.NewFlagSet(args[0], flag.ExitOnError)
	s.declare(flags)
	_ = flags.Parse(args[1:]) // it exits on an error
	if flags.NArg() > 0 {
		return errors.New("run one scenario at a time")
	}
	if err := s.check(); err != nil {
		return err
	}
	stockgate, err := filepath.Abs(stockgate)
	if err != nil {
		return err
	}
	return s.measure(ctx, stockgate)
}

func verdict(met bool) string {
	if met {
		return "met"
	}
	return "MISSED"
}

func (l latencies) String() string {
	ms := func(d time.Duration) float64 { return d.Seconds() * 1000 }
	return fmt.Sprintf("%.1f / %.1f / %.1f", ms(l.p50), ms(l.p99), ms(l.p999))
}

func progress(format string, args ...any) { fmt.Fprintf(os.Stderr, format+"\n", args...) }
