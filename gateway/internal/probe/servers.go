package probe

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
	"github.com/stockgate/stockgate/internal/queue/broker"
	"github.com/stockgate/stockgate/internal/redisconn"
	"github.com/stockgate/stockgate/internal/token"
	"github.com/stockgate/stockgate/upstream"
)

// redisTimeout stands in for redis.timeout, which leaves no room for a first connection.
const redisTimeout = 3 * time.Second

// Targets are a config, and the clients that were built from it.
type Targets struct {
	Config    *config.Config
	Upstreams map[string]*upstream.Pool
	Lookups   *lookup.Set
	Brokers   map[string]*broker.Client
}

func probesOf(p Targets) (all []probe) {
	cfg := p.Config
	if cfg.Ledger != nil {
		all = append(all, func(ctx context.Context) Finding { return tryLedger(ctx, cfg.Ledger.URL) })
	}
	if cfg.Redis != nil {
		all = append(all, func(context.Context) Finding { return tryRedis(*cfg.Redis) })
	}
	for _, name := range slices.Sorted(maps.Keys(cfg.Upstreams)) {
		for i := range cfg.Upstreams[name].Servers {
			all = append(all, func(ctx context.Context) Finding { return tryServer(ctx, p, name, i, cfg.Upstreams[name].Health) })
		}
	}
	for _, name := range slices.Sorted(maps.Keys(cfg.Lookups)) {
		if cfg.Lookups[name].Database != "" {
			all = append(all, func(ctx context.Context) Finding { return tryLookup(ctx, p.Lookups, name) })
		}
	}
	all = append(all, p.brokerProbes()...)
	all = append(all, keySetProbes(cfg.Buyer, "buyer")...)
	for i, route := range cfg.Routes {
		if inherited := len(route.Buyer) > 0 && len(cfg.Buyer) > 0 && &route.Buyer[0] == &cfg.Buyer[0]; !inherited {
			all = append(all, keySetProbes(route.Buyer, "routes", strconv.Itoa(i), "buyer")...)
		}
	}
	return all
}

func keySetProbes(buyer config.Sources, at ...string) (all []probe) {
	for i, source := range buyer {
		if source.JWT == nil || source.JWT.JWKS == "" {
			continue
		}
		keys := slices.Concat(at, []string{strconv.Itoa(i), "jwt", "jwks"})
		all = append(all, func(ctx context.Context) Finding {
			if err := token.New([]*config.JWT{source.JWT}, zap.NewNop()).Fetch(ctx); err != nil {
				return Failure(err, "check the URL and the algorithm", keys...)
			}
			return passed("has a key for the algorithm", keys...)
		})
	}
	return all
}

func tryLedger(ctx context.Context, url string) Finding {
	keys := []string{"ledger", "url"}
	found, err := ledger.Inspect(ctx, url)
	if err == nil {
		err = found.CheckUsable()
	}
	if err == nil {
		err = ledger.TryWriting(ctx, url, found)
	}
	switch known, hasFix := errors.AsType[*ledger.FixError](err); {
	case hasFix:
		return Failure(known.Cause, known.Fix, keys...)
	case err != nil:
		return Failure(fmt.Errorf("cannot read the ledger: %w", err), "check the URL, and that the database is there", keys...)
	case len(found.Risks) > 0:
		risks := strings.Join(found.Risks, " and ")
		return Finding{Keys: keys, Warning: true, Message: "a crash of this server could sell units twice, because " + risks + "; change that setting"}
	case found.Version == 0:
		return passed("no ledger there yet; serve will make it", keys...)
	case found.Version < found.Known:
		return passed(fmt.Sprintf("schema version %d; serve will bring it up to %d", found.Version, found.Known), keys...)
	case found.Version > found.Known:
		return passed(fmt.Sprintf("schema version %d, which is newer than this stockgate but still allows it", found.Version), keys...)
	default:
		return passed(fmt.Sprintf("schema version %d", found.Version), keys...)
	}
}

func tryRedis(c config.Redis) Finding {
	c.Timeout = redisTimeout
	conn, err := redisconn.Open(&c, zap.NewNop())
	if err != nil {
		return Finding{Keys: []string{"redis", "url"}, Message: err.Error(), Failed: true}
	}
	defer conn.Close()
	if !conn.Available() {
		return Finding{Keys: []string{"redis", "url"}, Message: conn.Problem(), Failed: true}
	}
	return passed("runs the gateway's scripts", "redis", "url")
}

func tryServer(ctx context.Context, p Targets, name string, i int, health *config.Health) Finding {
	keys := []string{"upstreams", name, "servers", strconv.Itoa(i)}
	err := p.Upstreams[name].Try(ctx, i, health)
	switch {
	case err != nil && health != nil:
		return Failure(err, "check the address and health.path, and that the shop is running", keys...)
	case err != nil:
		return Failure(err, "check the address, and that the shop is running", keys...)
	case health != nil:
		return passed("answers its health check", keys...)
	}
	return passed("takes connections", keys...)
}

func tryLookup(ctx context.Context, lookups *lookup.Set, name string) Finding {
	switch err := lookups.Prepare(ctx, name); {
	case errors.Is(err, lookup.ErrStatement):
		return Failure(err, "check its tables and columns, and that the user may read them", "lookups", name, "sql")
	case err != nil:
		return Failure(fmt.Errorf("cannot connect: %w", err), "check the URL, and that the database is there", "lookups", name, "database")
	}
	return passed("the database accepts the statement", "lookups", name, "sql")
}

func (p Targets) brokerProbes() (all []probe) {
	for _, name := range slices.Sorted(maps.Keys(p.Brokers)) {
		keys := []string{"brokers", name, "url"}
		all = append(all, func(ctx context.Context) Finding {
			switch risk, err := p.Brokers[name].Try(ctx); {
			case err != nil:
				return Failure(err, "check the URL and the user, and that the broker has the destination", keys...)
			case risk != "":
				return Finding{Keys: keys, Warning: true, Message: risk}
			}
			return passed(p.Config.Brokers[name].Kind()+" answers, and has the destination", keys...)
		})
	}
	return all
}
