package ledger

import (
	"context"
	"time"

	"go.uber.org/zap"

	"github.com/stockgate/stockgate/internal/sleep"
)

// indexRetry is the time between two tries of the fleet to build the index.
const indexRetry = time.Minute

// BuildIndex gives a ledger on a server its index of the journal by hold. It waits until up reports true, and returns
// when the index is there or ctx ends. The build has no deadline, and selling goes on meanwhile. A ledger in a file gets
// the index from its migration.
func (l *Ledger) BuildIndex(ctx context.Context, up func() bool, log *zap.Logger) {
	if l.dialect.Server == nil {
		return
	}
	warned := false
	for wait := time.Second; sleep.For(ctx, wait); {
		if !up() {
			continue
		}
		wait = indexRetry / 4
		done, err := l.tryIndex(ctx, log)
		if done {
			return
		}
		if err != nil && ctx.Err() == nil && !warned {
			warned = true
			log.Warn("the journal has no index yet, so searching or auditing a large one is slow; this is tried again every minute",
				zap.Error(err), zap.String("to_build_it_yourself", l.dialect.Server.IndexStatement()))
		}
	}
}

func (l *Ledger) tryIndex(ctx context.Context, log *zap.Logger) (done bool, err error) {
	asking, cancel := context.WithTimeout(ctx, pingTimeout)
	defer cancel()
	if done, err = l.dialect.Server.HasIndex(asking); done || err != nil {
		return done, nil // a ledger that does not answer has its own alarm
	}
	if mine, _ := l.Turn(asking, "index", indexRetry); !mine {
		return false, nil
	}
	began := time.Now()
	if done, err = l.dialect.Server.BuildIndex(ctx); done {
		log.Info("the journal has been indexed", zap.Duration("took", time.Since(began)))
	}
	return done, err
}

// hasIndex may be false for a file too, if only an older gateway has used it.
func (l *Ledger) hasIndex(ctx context.Context) (has bool, err error) {
	if l.dialect.Server != nil {
		return l.dialect.Server.HasIndex(ctx)
	}
	err = l.db.QueryRowContext(ctx, l.dialect.Has("stockgate_journal_hold")).Scan(&has)
	return has, err
}
