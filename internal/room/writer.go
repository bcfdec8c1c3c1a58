package room

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"
	"golang.org/x/time/rate"
)

const (
	// maxJobs bounds the visitors who wait for the ledger, of each of the two kinds.
	maxJobs = 20_000
	// maxRows bounds the jobs in one commit that read or write a row of their own.
	maxRows       = 500
	commitTimeout = 3 * time.Second
	// failingFor is how long the room's work must fail before that is a problem to report.
	failingFor = 5 * time.Second
)

var errLedgerDown = errors.New("the ledger is down")

// writer runs a room's group commit. It shares no row, queue or connection with the commit of claims.
type writer struct {
	name    string
	ledger  Ledger
	stock   Stock
	outlook *atomic.Pointer[Outlook]
	log     *zap.Logger
	logging rate.Sometimes

	view    atomic.Pointer[view]
	failure atomic.Pointer[failure]

	// io lets one read or commit run at a time, so that each view is newer than the last. It also guards checked.
	io sync.Mutex
	// checked is the schedule that the round was last compared with.
	checked *schedule

	mu sync.Mutex
	// Joins wait apart from the rest, so that a flood of them does not delay a buyer.
	joins, others []*job
	running       bool
}

// schedule is what a round is opened for.
type schedule struct {
	sale   string
	starts int64
}

type failure struct {
	err   error
	since time.Time
}

func newWriter(name string, ledger Ledger, from Stock, outlook *atomic.Pointer[Outlook], log *zap.Logger) *writer {
	return &writer{name: name, ledger: ledger, stock: from, outlook: outlook, log: log, logging: rate.Sometimes{Interval: time.Minute}}
}

// do returns when the job has been committed or refused.
func (w *writer) do(j *job) error {
	if !w.stock.Up() {
		return errLedgerDown
	}
	j.done = make(chan struct{})
	w.mu.Lock()
	queue := &w.others
	if j.action == join {
		queue = &w.joins
	}
	if len(*queue) >= maxJobs {
		w.mu.Unlock()
		return ErrBusy
	}
	*queue = append(*queue, j)
	if !w.running {
		w.running = true
		go w.run()
	}
	w.mu.Unlock()
	<-j.done
	return j.err
}

// run commits until no job is waiting. It does not depend on Line.Run, so orders are still served during a reload or a drain.
func (w *writer) run() {
	for jobs := w.take(); len(jobs) > 0; jobs = w.take() {
		w.io.Lock()
		err := w.commit(context.Background(), jobs)
		w.io.Unlock()
		if err != nil { // the jobs that have waited meanwhile would wait as long again
			w.mu.Lock()
			jobs, w.others, w.joins = slices.Concat(jobs, w.others, w.joins), nil, nil
			w.mu.Unlock()
		}
		for _, j := range jobs {
			if err != nil {
				j.err = err
			}
			close(j.done)
		}
	}
}

func (w *writer) take() (jobs []*job) {
	w.mu.Lock()
	defer w.mu.Unlock()
	others, joins := min(len(w.others), maxRows), len(w.joins)
	if joins > 0 && w.joins[0].who != "" {
		joins = min(joins, maxRows)
	}
	jobs = slices.Concat(w.others[:others], w.joins[:joins])
	w.others, w.joins = slices.Delete(w.others, 0, others), slices.Delete(w.joins, 0, joins)
	w.running = len(jobs) > 0
	return jobs
}

// follow reads the round, and commits only if that would change something. So an idle room writes nothing, and
// whichever gateway first sees that the line can move is the one that moves it.
func (w *writer) follow(ctx context.Context) {
	if !w.stock.Up() {
		return
	}
	w.io.Lock()
	defer w.io.Unlock()
	limited, cancel := context.WithTimeout(ctx, commitTimeout)
	defer cancel()
	t := termsOf(w.outlook.Load().Room, w.stock)
	s, err := w.readOrOpen(limited, t)
	if err != nil {
		w.report(ctx, err)
		return
	}
	w.learn(s.Round, s.Alive, s.Now)
	if d := decide(s, t, true, nil); d.round == s.Round {
		w.report(ctx, nil)
		return
	}
	_ = w.commit(ctx, []*job{{action: refresh}}) // it reports its failure, and the next step tries again
}

// readOrOpen starts a new round if the room has none, if it has another sale, or if the start has been moved to after
// the draw. A gateway does that only when it learns of a schedule, so two gateways with different files do not take turns at it.
func (w *writer) readOrOpen(ctx context.Context, t terms) (Snapshot, error) {
	need := Need{Room: w.name, Calls: true, Items: t.needsItems(w.stock.Now())}
	s, err := w.ledger.ReadRoom(ctx, need)
	if err != nil {
		return s, err
	}
	if w.isNew(t) && s.Round.Drawn && t.early(s.Now) {
		// Another gateway may have drawn the line under an override that this one has not read yet.
		if err := w.stock.ReadOverrides(ctx); err != nil {
			return s, err
		}
		t = termsOf(t.Room, w.stock)
	}
	if s.Round.Number == 0 || w.isNew(t) && (s.Round.Sale != t.Sale || s.Round.Drawn && t.early(s.Now)) {
		s.Round.Room = w.name
		if err := w.ledger.AddRound(ctx, s.Round.Next(t.Sale, s.Now)); err != nil {
			return s, err
		}
		if s, err = w.ledger.ReadRoom(ctx, need); err != nil {
			return s, err
		}
	}
	if t.known {
		w.checked = new(scheduleOf(t))
	}
	return s, nil
}

func scheduleOf(t terms) schedule { return schedule{t.Sale, t.sale.Starts.UnixMilli()} }

func (w *writer) isNew(t terms) bool {
	return t.known && (w.checked == nil || *w.checked != scheduleOf(t))
}

// commit needs the lock io.
func (w *writer) commit(parent context.Context, jobs []*job) (err error) {
	ctx, cancel := context.WithTimeout(parent, commitTimeout)
	defer cancel()
	defer func() { w.report(parent, err) }()
	o := w.outlook.Load()
	t := termsOf(o.Room, w.stock)
	if w.view.Load() == nil || w.isNew(t) {
		if _, err := w.readOrOpen(ctx, t); err != nil {
			return err
		}
	}
	need := w.needOf(jobs, t, o.available)
	var d *decision
	err = w.ledger.CommitRoom(ctx, need, func(s Snapshot) Changes {
		d = decide(s, t, need.Calls, jobs)
		return d.changes()
	})
	if err != nil {
		return err
	}
	if !need.Calls {
		d.alive = -1
	}
	v := w.learn(d.round, d.alive, d.now)
	for _, j := range jobs {
		if j.pass.Position > 0 {
			v.known.put(j.pass, d.now)
		}
	}
	return nil
}

// needOf leaves the calls out of a commit of joins, unless there seems to be room for somebody.
func (w *writer) needOf(jobs []*job, t terms, available int64) Need {
	v, now := w.view.Load(), w.stock.Now()
	need := Need{Room: w.name, Calls: v == nil || v.Waiting() == 0 && v.alive < t.limit(available, now), Items: t.needsItems(now)}
	for _, j := range jobs {
		need.Calls = need.Calls || j.action == refresh || j.action == come
		if j.who != "" {
			need.Whos = append(need.Whos, j.who)
		}
		if j.position > 0 {
			need.Positions = append(need.Positions, j.position)
		}
	}
	return need
}

func (w *writer) learn(r Round, alive int64, now time.Time) *view {
	old := w.view.Load()
	v := old.next(r, alive, now)
	w.view.Store(v)
	if old == nil || old.Opened != r.Opened {
		w.log.Info("a waiting room is in a round", zap.String("room", w.name), zap.Int64("round", r.Number), zap.String("seed_hash", r.SeedHash))
	} else if r.Drawn && !old.Drawn {
		w.log.Info("a waiting room has drawn its line", zap.String("room", w.name), zap.Int64("entrants", r.Entrants), zap.String("seed", r.Seed))
	}
	return v
}

func (w *writer) report(ctx context.Context, err error) {
	switch {
	case err == nil:
		w.failure.Store(nil)
	case ctx.Err() == nil:
		f := &failure{err, time.Now()}
		if earlier := w.failure.Load(); earlier != nil {
			f.since = earlier.since
		}
		w.failure.Store(f)
		w.logging.Do(func() {
			w.log.Warn("a waiting room cannot use the ledger, so nobody joins or is called", zap.String("room", w.name), zap.Error(err))
		})
	}
}

// problem is nil while the whole ledger is down, because that has an alarm of its own.
func (w *writer) problem() error {
	if f := w.failure.Load(); f != nil && time.Since(f.since) >= failingFor && w.stock.Up() {
		return f.err
	}
	return nil
}
