package gateway

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.uber.org/zap"

	"github.com/stockgate/stockgate/internal/config"
	"github.com/stockgate/stockgate/internal/ledger"
	"github.com/stockgate/stockgate/internal/lookup"
	"github.com/stockgate/stockgate/internal/redisconn"
	"github.com/stockgate/stockgate/internal/token"
)

// redisPatience stands in for redis.timeout, which leaves no room for a first connection.
const redisPatience = 3 * time.Second

func trialsOf(cfg *config.Config, p *snapshot) (all []trial) {
	if cfg.Ledger != nil {
		all = append(all, func(ctx context.Context) finding { return tryLedger(ctx, cfg.Ledger.URL) })
	}
	if cfg.Redis != nil {
		all = append(all, func(context.Context) finding { return tryRedis(*cfg.Redis) })
	}
	for _, name := range slices.Sorted(maps.Keys(cfg.Upstreams)) {
		for i := range cfg.Upstreams[name].Servers {
			all = append(all, func(ctx context.Context) finding { return tryServer(ctx, p, name, i, cfg.Upstreams[name].Health) })
		}
	}
	for _, name := range slices.Sorted(maps.Keys(cfg.Lookups)) {
		if cfg.Lookups[name].Database != "" {
			all = append(all, func(ctx context.Context) finding { return tryLookup(ctx, p.lookups, name) })
		}
	}
	all = append(all, p.brokerTrials()...)
	all = append(all, keySetTrials(cfg.Buyer, "buyer")...)
	for i, route := range cfg.Routes {
		if inherited := len(route.Buyer) > 0 && len(cfg.Buyer) > 0 && &route.Buyer[0] == &cfg.Buyer[0]; !inherited {
			all = append(all, keySetTrials(route.Buyer, "routes", strconv.Itoa(i), "buyer")...)
		}
	}
	return all
}

func keySetTrials(buyer config.Sources, at ...string) (all []trial) {
	for i, source := range buyer {
		if source.JWT == nil || source.JWT.JWKS == "" {
			continue
		}
		keys := slices.Concat(at, []string{strconv.Itoa(i), "jwt", "jwks"})
		all = append(all, func(ctx context.Context) finding {
			if err := token.New([]*config.JWT{source.JWT}, zap.NewNop()).Fetch(ctx); err != nil {
				return fails(err, "check the URL and the algorithm", keys...)
			}
			return works("has a key for the algorithm", keys...)
		})
	}
	return all
}

func tryLedger(ctx context.Context, url string) finding {
	keys := []string{"ledger", "url"}
	found, err := ledger.Inspect(ctx, url)
	if err == nil && found.Version <= found.Known {
		err = ledger.TryWriting(ctx, url, found)
	}
	switch known, hasFix := errors.AsType[*ledger.FixError](err); {
	case hasFix:
		return fails(known.Cause, known.Fix, keys...)
	case err != nil:
		return fails(fmt.Errorf("cannot read the ledger: %w", err), "check the URL, and that the database is there", keys...)
	case found.Version > found.Known:
		return fails(fmt.Errorf("its schema is version %d, and this stockgate knows only up to %d", found.Version, found.Known), "upgrade stockgate", keys...)
	case len(found.Risks) > 0:
		risks := strings.Join(found.Risks, " and ")
		return finding{keys: keys, warning: true, message: "a crash of this server could sell units twice, because " + risks + "; change that setting"}
	case found.Version == 0:
		return works("no ledger there yet; serve will make it", keys...)
	case found.Version < found.Known:
		return works(fmt.Sprintf("schema version %d; serve will bring it up to %d", found.Version, found.Known), keys...)
	default:
		return works(fmt.Sprintf("schema version %d", found.Version), keys...)
	}
}

func tryRedis(c config.Redis) finding {
	c.Timeout = redisPatience
	conn, err := redisconn.Open(&c, zap.NewNop())
	if err != nil {
		return finding{keys: []string{"redis", "url"}, message: err.Error(), failed: true}
	}
	defer conn.Close()
	if !conn.Available() {
		return finding{keys: []string{"redis", "url"}, message: conn.Problem(), failed: true}
	}
	return works("runs the gateway's scripts", "redis", "url")
}

func tryServer(ctx context.Context, p *snapshot, name string, i int, health *config.Health) finding {
	keys := []string{"upstreams", name, "servers", strconv.Itoa(i)}
	err := p.pools[name].Try(ctx, i, health)
	switch {
	case err != nil && health != nil:
		return fails(err, "check the address and health.path, and that the shop is running", keys...)
	case err != nil:
		return fails(err, "check the address, and that the shop is running", keys...)
	case health != nil:
		return works("answers its health check", keys...)
	}
	return works("takes connections", keys...)
}

func tryLookup(ctx context.Context, lookups *lookup.Set, name string) finding {
	switch err := lookups.Prepare(ctx, name); {
	case errors.Is(err, lookup.ErrStatement):
		return fails(err, "check its tables and columns, and that the user may read them", "lookups", name, "sql")
	case err != nil:
		return fails(fmt.Errorf("cannot connect: %w", err), "check the URL, and that the database is there", "lookups", name, "database")
	}
	return works("the database accepts the statement", "lookups", name, "sql")
}
