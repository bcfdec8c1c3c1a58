package main

import (
	"context"
	"crypto/rand"
	"database/sql"
	"errors"
	"flag"
	"fmt"
	"net/http"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/stockgate/stockgate/internal/ledger"
	"github.com/stockgate/stockgate/internal/sleep"
)

const (
	// farLedger is the round trip to a ledger in another zone.
	farLedger = 5 * time.Millisecond
	// settleTime lets a gateway that has just started or sold come to rest. restTime is how long it is then watched.
	settleTime, restTime = 5 * time.Second, 5 * time.Second
)

// scale measures what large sales and large ledgers cost, each at full size and at a tenth of it.
type scale struct{ parts, percents string }

// scalePart is one measurement, with its full size.
type scalePart struct {
	size    int
	measure func(r *scaleRig, ctx context.Context, size int) error
}

func scaleParts() map[string]scalePart {
	return map[string]scalePart{
		"sync":  {10_000, (*scaleRig).freedUnits},
		"sales": {1000, (*scaleRig).endedSales},
		"items": {100_000, (*scaleRig).idleItems},
		"holds": {1_000_000, (*scaleRig).storedHolds},
	}
}

func (s *scale) declare(flags *flag.FlagSet) {
	flags.StringVar(&s.parts, "parts", "sync,sales,items,holds", "what to measure, with commas between")
	flags.StringVar(&s.percents, "percents", "10,100", "the sizes, as percentages of the full size, with commas between")
}

func (s *scale) check() error {
	for name := range strings.SplitSeq(s.parts, ",") {
		if _, ok := scaleParts()[name]; !ok {
			return fmt.Errorf("there is no part %q; choose from sync, sales, items and holds", name)
		}
	}
	for text := range strings.SplitSeq(s.percents, ",") {
		if percent, _ := strconv.Atoi(text); percent < 1 || percent > 100 {
			return errors.New("-percents go from 1 to 100")
		}
	}
	return nil
}

func (s *scale) measure(ctx context.Context, stockgate string) error {
	study, err := newStudy(ctx, stockgate)
	if err != nil {
		return err
	}
	defer study.close()
	relay, farPort, err := startDelay(study.database.port, farLedger)
	if err != nil {
		return err
	}
	defer relay.Close()
	fmt.Println(describeMachine(ctx, stockgate))
	for name := range strings.SplitSeq(s.parts, ",") {
		for text := range strings.SplitSeq(s.percents, ",") {
			percent, _ := strconv.Atoi(text)
			r, part := &scaleRig{study: study, farPort: farPort}, scaleParts()[name]
			err := part.measure(r, ctx, part.size*percent/100)
			r.stopAll()
			if err != nil {
				return fmt.Errorf("%s: %w", name, err)
			}
		}
	}
	return nil
}

// scaleRig is the gateways and the Redis of one measurement.
type scaleRig struct {
	*study
	farPort   string
	redis     *process
	redisPort string
	gateways  []*process
	// file is the config of the last gateway.
	file string
}

func (r *scaleRig) stopAll() {
	for _, p := range r.gateways {
		p.stop()
	}
	if r.redis != nil {
		r.redis.stop()
	}
	r.gateways, r.redis = nil, nil
}

// join starts a gateway, and waits until it is ready to sell.
func (r *scaleRig) join(ctx context.Context, url string, items, endedSales int) (m member, err error) {
	if r.redis == nil {
		if r.redis, r.redisPort, err = r.runRedis(ctx); err != nil {
			return m, err
		}
	}
	if m.port, err = r.freePort(); err != nil {
		return m, err
	}
	adminPort, err := r.freePort()
	if err != nil {
		return m, err
	}
	var ended strings.Builder
	for i := range endedSales {
		fmt.Fprintf(&ended, "  past%d: {ends: 2020-01-01T00:00:00Z, items: {old%[1]d: {total: 1}}}\n", i)
	}
	m.admin = adminAPI{url: "http://127.0.0.1:" + adminPort + "/api/v1/", token: rand.Text()}
	dir, err := r.configure("scale.yaml", m.port, "@LEDGER@", url, "@ADMIN_PORT@", adminPort, "@TOKEN@", m.admin.token,
		"@REDIS_PORT@", r.redisPort, "@ENDED_SALES@", ended.String(), "@MORE_ITEMS@", size{moreItems: items - 1}.itemLines(1))
	if err != nil {
		return m, err
	}
	r.file = filepath.Join(dir, "scale.yaml")
	if m.process, err = r.run(ctx, m.port, r.stockgate, "serve", "-c", r.file); err != nil {
		return m, err
	}
	r.gateways = append(r.gateways, m.process)
	return m, eventually(ctx, func() (bool, error) {
		err := m.checkLedgerUp(ctx)
		return err == nil, err
	})
}

func (m member) checkLedgerUp(ctx context.Context) error {
	var status struct{ Ledger struct{ Up bool } }
	if err := m.admin.get(ctx, "status", &status); err != nil || status.Ledger.Up {
		return err
	}
	return errors.New("the gateway says that the ledger is down")
}

// bothLedgers measures on a new SQLite file, and then on a new PostgreSQL database with no delay.
func (r *scaleRig) bothLedgers(ctx context.Context, measure func(kind, url string) error) error {
	if err := measure("SQLite", "sqlite:"+filepath.Join(r.dir, rand.Text()+".db")); err != nil {
		return err
	}
	r.stopAll()
	url, err := r.newDatabase(ctx, r.database.port, 0)
	if err != nil {
		return err
	}
	return measure("PostgreSQL", url)
}

// buy orders the item with an index until it wins, and returns how long that took.
func (m member) buy(ctx context.Context, buyer string, item int) (time.Duration, error) {
	began := time.Now()
	err := eventually(ctx, func() (bool, error) {
		got, err := call(ctx, http.MethodPost, "http://127.0.0.1:"+m.port+orderPath, fmt.Sprintf(`{"sku": "%d"}`, 1001+item),
			http.Header{"X-User-Id": {buyer}, "Content-Type": {"application/json"}})
		if err == nil && got.status != http.StatusOK {
			return false, fmt.Errorf("an order got %d %s", got.status, got.reason)
		}
		return true, err
	})
	return time.Since(began), err
}

// cancel reports that the buyer's order was closed.
func (m member) cancel(ctx context.Context, buyer string) error {
	var page struct{ Holds []struct{ ID string } }
	if err := m.admin.get(ctx, "holds?buyer="+buyer, &page); err != nil || len(page.Holds) == 0 {
		return errors.Join(fmt.Errorf("no hold of %s was found", buyer), err)
	}
	got, err := call(ctx, http.MethodPost, m.admin.url+"holds/"+page.Holds[0].ID+"/closed", "", http.Header{"Authorization": {"Bearer " + m.admin.token}})
	if err == nil && got.status != http.StatusOK {
		err = fmt.Errorf("closing an order gave %d %s", got.status, got.body)
	}
	return err
}

// freedUnits times how long a unit that one gateway frees takes to be sold by another: first while every other item
// sells, and then at rest.
func (r *scaleRig) freedUnits(ctx context.Context, items int) error {
	const probes = 8
	url, err := r.newDatabase(ctx, r.farPort, 0)
	if err != nil {
		return err
	}
	here, err := r.join(ctx, url, items, 0)
	if err != nil {
		return err
	}
	there, err := r.join(ctx, url, items, 0)
	if err != nil {
		return err
	}
	stride := items / probes // the last item of each stride is a probe
	for i := range probes {
		if _, err := there.buy(ctx, fmt.Sprint("probe", i), (i+1)*stride-1); err != nil {
			return err
		}
	}
	var busy, resting time.Duration
	var wasDown bool
	free := func(probe int, worst *time.Duration) error {
		if err := here.cancel(ctx, fmt.Sprint("probe", probe)); err != nil {
			return err
		}
		took, err := there.buy(ctx, fmt.Sprint("again", probe), (probe+1)*stride-1)
		*worst, wasDown = max(*worst, took), wasDown || there.checkLedgerUp(ctx) != nil
		return err
	}
	for probe := range probes / 2 {
		var crowd errgroup.Group
		crowd.SetLimit(128)
		for i := probe; i < items; i += probes / 2 {
			if (i+1)%stride != 0 {
				crowd.Go(func() error { _, err := here.buy(ctx, fmt.Sprint("buyer", i), i); return err })
			}
		}
		if err := errors.Join(crowd.Wait(), free(probe, &busy)); err != nil {
			return err
		}
	}
	sleep.For(ctx, settleTime)
	for probe := probes / 2; probe < probes; probe++ {
		if err := free(probe, &resting); err != nil {
			return err
		}
	}
	fmt.Printf("sync, %s items: a freed unit is sold again within %.2f s while all items sell, and %.2f s at rest; ledger declared down: %t; target 2 s: %s\n",
		commas(items), busy.Seconds(), resting.Seconds(), wasDown, verdict(max(busy, resting) <= 2*time.Second && !wasDown))
	return nil
}

// atRest gives the CPU that the gateway, Redis and PostgreSQL use, as shares of a core.
func (r *scaleRig) atRest(ctx context.Context) (string, error) {
	var used [3]time.Duration
	for _, sign := range []time.Duration{-1, 1} {
		for i, processes := range [][]*process{r.gateways, {r.redis}, {r.database.process}} {
			cpu, err := cpuTime(processes)
			if err != nil {
				return "", err
			}
			used[i] += sign * cpu
		}
		if sign < 0 {
			sleep.For(ctx, restTime)
		}
	}
	percent := func(d time.Duration) float64 { return 100 * d.Seconds() / restTime.Seconds() }
	return fmt.Sprintf("gateway %.1f%%, Redis %.1f%% and PostgreSQL %.1f%% of a core", percent(used[0]), percent(used[1]), percent(used[2])), nil
}

// timeGet gives the time of an admin call, or its failure.
func (m member) timeGet(ctx context.Context, path string, check func(entries, sales int) bool) string {
	var page struct{ Entries, Sales []struct{} }
	began := time.Now()
	if err := m.admin.get(ctx, path, &page); err != nil || !check(len(page.Entries), len(page.Sales)) {
		return fmt.Sprintf("FAILED (%d entries, %d sales, %.80v)", len(page.Entries), len(page.Sales), err)
	}
	return fmt.Sprintf("%.0f ms", time.Since(began).Seconds()*1000)
}

func openSQL(url string) (*sql.DB, error) {
	d, err := ledger.OpenDialect(url)
	if err != nil {
		return nil, err
	}
	return d.DB, nil
}

func (r *scaleRig) endedSales(ctx context.Context, sales int) error {
	url, err := r.newDatabase(ctx, r.farPort, 0)
	if err != nil {
		return err
	}
	m, err := r.join(ctx, url, 1, sales-1)
	if err != nil {
		return err
	}
	db, err := openSQL(url)
	if err != nil {
		return err
	}
	defer db.Close()
	transactions := func() (n float64, err error) {
		err = db.QueryRowContext(ctx, "SELECT xact_commit + xact_rollback FROM pg_stat_database WHERE datname = current_database()").Scan(&n)
		return n, err
	}
	sleep.For(ctx, 3*settleTime) // PostgreSQL may take 10 s to count what an idle connection did at the start
	before, beforeErr := transactions()
	cpu, cpuErr := r.atRest(ctx)
	after, afterErr := transactions()
	if err := errors.Join(beforeErr, cpuErr, afterErr); err != nil {
		return err
	}
	fmt.Printf("sales, %s of which one is open: at rest %.0f transactions a second, %s; GET sales %s\n", commas(sales),
		(after-before)/restTime.Seconds(), cpu, m.timeGet(ctx, "sales", func(_, got int) bool { return got == sales }))
	return nil
}

func (r *scaleRig) idleItems(ctx context.Context, items int) error {
	return r.bothLedgers(ctx, func(kind, url string) error {
		began := time.Now()
		m, err := r.join(ctx, url, items, 0)
		if err == nil {
			_, err = m.buy(ctx, "first", items-1)
		}
		if err != nil {
			return err
		}
		firstSale := time.Since(began)
		sleep.For(ctx, 2*settleTime)
		cpu, err := r.atRest(ctx)
		if err == nil {
			fmt.Printf("items, %s on %s: first order %.1f s after the first start; at rest %s\n", commas(items), kind, firstSale.Seconds(), cpu)
		}
		return err
	})
}

// fillHolds sells the units of the item 1001 with SQL, each to another buyer and with two journal entries.
func fillHolds(ctx context.Context, url string, holds int) error {
	db, err := openSQL(url)
	if err != nil {
		return err
	}
	defer db.Close()
	numbers := fmt.Sprintf(`WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < %d),
		h AS (SELECT i, '01900000-0000-7000-8000-' || (100000000000 + i) AS id, 'buyer' || i AS buyer, 'order' || i AS o FROM n) `, holds)
	for _, statement := range []string{
		fmt.Sprintf("UPDATE stockgate_items SET total = %d, sold = %[1]d, seq = 2 * %[1]d + 1, pinned = 1", holds),
		fmt.Sprintf("UPDATE stockgate_journal SET total_after = %d", holds),
		numbers + `INSERT INTO stockgate_holds
			(id, sale, mixed, buyer, hold_lines, route, created_at, live, order_id, owns_order, state, cause, version, answered, updated_at, send_by)
			SELECT id, 'bench', 0, buyer, '[{"sale":"bench","sku":"1001","quantity":1}]', 'order', 0, 1, o, 1, 'sold', 'shop_said_yes', 2, 1, 0, 0 FROM h`,
		numbers + fmt.Sprintf(`INSERT INTO stockgate_journal
			SELECT 'bench', '1001', 2 * i + yes, 0, id, buyer, CASE yes WHEN 1 THEN o ELSE '' END, was, becomes, 1, cause, '',
				%d, yes, i - 1, %[1]d, 1 - yes, i - 1 + yes
			FROM h CROSS JOIN (SELECT 0 AS yes, '' AS was, 'sending' AS becomes, 'claimed' AS cause
				UNION ALL SELECT 1, 'sending', 'sold', 'shop_said_yes') AS steps`, holds),
	} {
		if _, err := db.ExecContext(ctx, statement); err != nil {
			return err
		}
	}
	if strings.HasPrefix(url, "postgres:") {
		_, err = db.ExecContext(ctx, "VACUUM ANALYZE") // as autovacuum would, at a time of its own
	}
	return err
}

func (r *scaleRig) storedHolds(ctx context.Context, holds int) error {
	return r.bothLedgers(ctx, func(kind, url string) error {
		if _, err := r.join(ctx, url, 1, 0); err != nil {
			return err
		}
		sleep.For(ctx, 2*time.Second) // the gateway indexes the empty journal
		r.stopAll()
		if err := fillHolds(ctx, url, holds); err != nil {
			return err
		}
		audit, began := exec.CommandContext(ctx, r.stockgate, "audit", "-c", r.file), time.Now()
		if said, err := audit.CombinedOutput(); err != nil {
			return fmt.Errorf("the audit failed: %w: %s", err, said)
		}
		took := time.Since(began)
		m, err := r.join(ctx, url, 1, 0)
		if err != nil {
			return err
		}
		search := func(query string, want int) string {
			return m.timeGet(ctx, "sales/bench/journal?"+query+strconv.Itoa(holds), func(got, _ int) bool { return got == want })
		}
		fmt.Printf("holds, %s on %s: journal by buyer %s, by order id %s; audit %.1f s (%.1f s of CPU) and %d MB\n", commas(holds), kind,
			search("buyer=buyer", 2), search("order_id=order", 1), took.Seconds(),
			(audit.ProcessState.UserTime() + audit.ProcessState.SystemTime()).Seconds(), audit.ProcessState.SysUsage().(*syscall.Rusage).Maxrss/1024)
		return nil
	})
}
