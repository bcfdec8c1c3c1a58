package stock

import (
	"context"
	"sync/atomic"
	"time"
)

// portion is how much of one kind of work the ledger gets in a call. It is all of it, until a call runs out of time.
// Otherwise a slow ledger would be given the same work in every sync, and would never finish it.
type portion struct {
	// most is 0 until a call has run out of time. It halves after such a call, and doubles after a full and quick one.
	most atomic.Int64
}

// inPortions gives the work to call in parts of at most limit, and stops at the first error.
func inPortions[T any](p *portion, work []T, limit int, call func([]T) error) error {
	for len(work) > 0 {
		n, most := min(len(work), limit), int(p.most.Load())
		if most > 0 {
			n = min(n, most)
		}
		began := time.Now()
		err := call(work[:n])
		switch took := time.Since(began); {
		case err != nil && took >= ledgerTimeout:
			p.most.Store(int64(max(1, n/2)))
		case err == nil && n == most && took < ledgerTimeout/4:
			p.most.Store(int64(2 * n))
		}
		if err != nil {
			return err
		}
		work = work[n:]
	}
	return nil
}

// ask returns the ledger's answer to each question. Each call has its own deadline. With no question it makes none.
func ask[Q, A any](ctx context.Context, p *portion, call func(context.Context, []Q) ([]A, error), questions []Q) (answers []A, err error) {
	err = inPortions(p, questions, len(questions), func(some []Q) error {
		ctx, cancel := context.WithTimeout(ctx, ledgerTimeout)
		defer cancel()
		more, err := call(ctx, some)
		answers = append(answers, more...)
		return err
	})
	return answers, err
}
