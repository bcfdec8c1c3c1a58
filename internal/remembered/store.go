// Package remembered keeps short texts under ids for a time, so that any gateway of the fleet can read them.
//
// A gateway has in its memory what it has kept itself, and that memory is bounded. The ledger and Redis have copies,
// which go when the original goes, so they are bounded too. An id that is given two different texts has none.
//
// The package knows nothing of HTTP or of rows. Start with Store.
package remembered

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"strconv"
	"time"

	"go.uber.org/zap"
	"golang.org/x/time/rate"

	"github.com/stockgate/stockgate/internal/redisconn"
	"github.com/stockgate/stockgate/internal/sleep"
)

const (
	// LedgerWait is the longest that a request waits for the ledger.
	LedgerWait = time.Second
	// maxReads leaves most of the ledger's connections to the sale, however many unknown ids are asked for.
	maxReads   = 2
	maxBatch   = 250
	retryEvery = 250 * time.Millisecond
	sweepEvery = 10 * time.Second
	logEvery   = 10 * time.Second
)

// The errors of Keep and Get that are not failures of the ledger.
var (
	ErrFull     = fmt.Errorf("this gateway's %d MB for remembered rows are full", maxMemory>>20)
	ErrNotFound = errors.New("nothing is kept under this id")
	ErrConflict = errors.New("two different texts were kept under this id")
	errDown     = errors.New("the ledger is down")
)

// ID is a digest in hex, so that no client's text reaches the ledger or Redis.
type ID string

// IDOf is the id of a key under a name, which has no zero byte.
func IDOf(name, key string) ID {
	digest := sha256.Sum256([]byte(name + "\x00" + key))
	return ID(hex.EncodeToString(digest[:20]))
}

// Copy is what the ledger and Redis have of an entry.
type Copy struct {
	ID ID
	// Text is empty after a conflict.
	Text string
	// Left is the time until it expires.
	Left time.Duration
}

// Reader reads the ledger's copies.
type Reader interface {
	// Recall finds nothing once the copy has expired.
	Recall(ctx context.Context, id ID) (text string, found bool, err error)
}

// Ledger has the copies that outlast a restart.
type Ledger interface {
	Reader
	// Remember writes keep, and empties the text of a copy that has another. It deletes forget, except for copies that
	// another gateway has since given more time.
	Remember(ctx context.Context, keep, forget []Copy) error
}

// Store holds no config, so it outlives reloads. It is safe for concurrent use.
type Store struct {
	own *memory

	reader   Reader
	ledger   Ledger
	ledgerUp func() bool
	reads    chan struct{}
	// wake tells Run that there is something to write.
	wake chan struct{}

	redis  *redisconn.Conn
	script redisconn.Script

	log     *zap.Logger
	logging rate.Sometimes
}

// NewStore takes nil for a ledger or a Redis that the gateway does not have. Nothing reaches the ledger without Run.
func NewStore(ledger Ledger, ledgerUp func() bool, redis *redisconn.Conn, log *zap.Logger) *Store {
	return &Store{
		own: newMemory(maxMemory, ledger != nil), reader: ledger, ledger: ledger, ledgerUp: ledgerUp,
		reads: make(chan struct{}, maxReads), wake: make(chan struct{}, 1),
		redis: redis, script: redisconn.NewScript("remember.lua"), log: log, logging: rate.Sometimes{Interval: logEvery},
	}
}

// NewView returns a store that only reads the ledger, if there is one.
func NewView(reader Reader) *Store {
	s := NewStore(nil, func() bool { return true }, nil, zap.NewNop())
	s.reader = reader
	return s
}

// Keep returns once other gateways can read the text, which must not be empty. If the ledger is slow or down, it returns
// sooner, and the copy is written later. When memory is full, the owner with the most entries loses its oldest.
func (s *Store) Keep(id ID, owner, text string, lasts time.Duration) error {
	kept := s.own.add(id, owner, text, time.Now().Add(lasts))
	select {
	case s.wake <- struct{}{}:
	default:
	}
	for _, old := range kept.evicted {
		s.inRedis(old, "forget", "", 0)
	}
	if kept.isLeftOut {
		return ErrFull
	}
	s.inRedis(id, "keep", kept.text, lasts)
	if s.ledger != nil && s.ledgerUp() {
		select {
		case <-kept.written:
		case <-time.After(LedgerWait):
		}
	}
	if kept.text == "" {
		return ErrConflict
	}
	return nil
}

// Get asks the ledger even for this gateway's own entries, because another gateway may have been given another text.
func (s *Store) Get(ctx context.Context, id ID) (string, error) {
	shared, isShared, err := s.inLedger(ctx, id)
	if !isShared {
		shared, isShared = s.inRedis(id, "get", "", 0)
	}
	text, isOwn := s.own.get(id, time.Now())
	switch {
	case !isShared && !isOwn && err != nil:
		return "", err
	case !isShared && !isOwn:
		return "", ErrNotFound
	case !isOwn:
		text = shared
	}
	if text == "" || isShared && text != shared {
		return "", ErrConflict
	}
	return text, nil
}

func (s *Store) inLedger(ctx context.Context, id ID) (text string, found bool, err error) {
	if s.reader == nil {
		return "", false, nil
	}
	if !s.ledgerUp() {
		return "", false, errDown
	}
	ctx, cancel := context.WithTimeout(ctx, LedgerWait)
	defer cancel()
	select {
	case s.reads <- struct{}{}:
		defer func() { <-s.reads }()
		text, found, err = s.reader.Recall(ctx, id)
	case <-ctx.Done():
		err = ctx.Err()
	}
	if err != nil {
		return "", false, fmt.Errorf("the ledger cannot be read: %w", err)
	}
	return text, found, nil
}

// inRedis finds nothing if Redis does not answer. Its breaker counts and logs that.
func (s *Store) inRedis(id ID, verb, text string, lasts time.Duration) (_ string, found bool) {
	if s.redis == nil {
		return "", false
	}
	args := []string{verb, text, strconv.FormatInt(lasts.Milliseconds(), 10)}
	reply, err := s.redis.Run(context.Background(), s.script, []string{redisconn.KeyOfRemembered(string(id))}, args)
	if err != nil {
		return "", false
	}
	text, err = reply.ToString()
	return text, err == nil
}

// Run writes to the ledger, many entries in each commit, and drops what has expired. It returns when ctx ends.
func (s *Store) Run(ctx context.Context) {
	sweeps := time.NewTicker(sweepEvery)
	defer sweeps.Stop()
	for ctx.Err() == nil {
		select {
		case now := <-sweeps.C:
			s.own.sweep(now)
		default:
		}
		if s.writeBatch(ctx) {
			continue
		}
		select {
		case <-s.wake:
		case now := <-sweeps.C:
			s.own.sweep(now)
		case <-ctx.Done():
		}
	}
}

// writeBatch reports whether there may be more to write.
func (s *Store) writeBatch(ctx context.Context) bool {
	b := s.own.nextBatch(time.Now())
	if len(b.keep)+len(b.forget) == 0 {
		return false
	}
	if s.ledgerUp() {
		bounded, cancel := context.WithTimeout(ctx, 5*LedgerWait)
		defer cancel()
		err := s.ledger.Remember(bounded, b.keep, b.forget)
		if err == nil {
			s.own.markWritten(b)
			return true
		}
		if ctx.Err() == nil {
			s.logging.Do(func() {
				s.log.Warn("remembered rows cannot be written to the ledger, so other gateways may not find them", zap.Error(err))
			})
		}
	}
	sleep.For(ctx, retryEvery)
	return true
}
