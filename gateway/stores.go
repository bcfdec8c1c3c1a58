package gateway

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"github.com/stockgate/stockgate/internal/config"
	"github.com/stockgate/stockgate/internal/fleet"
	"github.com/stockgate/stockgate/internal/keyring"
	"github.com/stockgate/stockgate/internal/ledger"
	"github.com/stockgate/stockgate/internal/metrics"
	"github.com/stockgate/stockgate/internal/redisconn"
	"github.com/stockgate/stockgate/internal/remembered"
	"github.com/stockgate/stockgate/internal/report/tally"
	"github.com/stockgate/stockgate/internal/stock"
	"github.com/stockgate/stockgate/internal/stock/prededuct"
)

// stores are the parts that hold stock. They live as long as the gateway runs, and each is nil
// when the file does not ask for it.
type stores struct {
	redis    *redisconn.Conn
	counters *prededuct.Counters
	ledger   *ledger.Ledger
	stock    *stock.Service
	// stopIndexing is set together with stock. A reload must not interrupt the building of an index.
	stopIndexing func()
	// preview is set only for Explain.
	preview *stock.Preview

	// These are always there, so that no change of config voids a token.
	ring      keyring.Ring
	generated atomic.Pointer[string] // the secret for a file that has none, once it is known
	counts    metrics.Counts
	// remembered has the rows that were kept from replies.
	remembered      *remembered.Store
	stopRemembering func()
	// deliveries are the queued orders in flight, under any snapshot.
	deliveries sync.WaitGroup
}

// openStores waits for the ledger until ctx ends. The stores outlive ctx, and work until close.
func openStores(ctx context.Context, cfg *config.Config, log *zap.Logger) (*stores, error) {
	s := &stores{}
	if err := s.open(ctx, cfg, log); err != nil {
		s.close()
		return nil, err
	}
	s.stopRemembering = background(context.WithoutCancel(ctx), s.remembered.Run)
	return s, nil
}

func (s *stores) open(ctx context.Context, cfg *config.Config, log *zap.Logger) (err error) {
	if cfg.Redis != nil {
		if s.redis, err = redisconn.Open(cfg.Redis, log); err != nil {
			return err
		}
	}
	if cfg.Ledger == nil {
		s.remembered = remembered.NewStore(nil, nil, s.redis, log)
		return nil
	}
	if s.ledger, err = ledger.Open(cfg.Ledger.URL); err != nil {
		return err
	}
	var prededucter stock.Prededucter // stays a nil interface without Redis
	if s.redis != nil {
		s.counters = prededuct.New(s.redis)
		prededucter = s.counters
	}
	service := stock.New(s.ledger, prededucter, log)
	service.CountOrdersIn(&s.counts.Orders)
	if err := service.Start(ctx, salesOf(cfg)); err != nil {
		return fmt.Errorf("opening the sales: %w", err)
	}
	s.stock, s.remembered = service, remembered.NewStore(s.ledger, service.Up, s.redis, log)
	s.stopIndexing = background(context.WithoutCancel(ctx), func(ctx context.Context) { s.ledger.BuildIndex(ctx, service.Up, log) })
	return nil
}

// close stops the stock service first, because its last settlements need the other stores.
func (s *stores) close() {
	if s.stopRemembering != nil {
		s.stopRemembering()
	}
	if s.stopIndexing != nil {
		s.stopIndexing()
	}
	if s.stock != nil {
		s.stock.Close()
	}
	if s.counters != nil {
		s.counters.Close()
	}
	if s.ledger != nil {
		s.ledger.Close()
	}
	if s.redis != nil {
		s.redis.Close()
	}
}

func (s *stores) demand() *tally.Counter {
	if s.stock == nil {
		return nil
	}
	return s.stock.Demand
}

// now is the time on the ledger's clock, if there is a ledger.
func (s *stores) now() time.Time {
	if s.stock == nil {
		return time.Now()
	}
	return s.stock.Now()
}

func (s *stores) mode() fleet.Mode {
	if s.redis != nil && s.redis.Prededucts() {
		return fleet.RedisMode
	}
	return fleet.DBLockMode
}
