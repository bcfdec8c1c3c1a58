package demo

import (
	"errors"
	"fmt"
	"net/url"
	"slices"
)

const (
	maxStock  = 1_000_000
	maxBuyers = 1_000_000

	maxConnections = 200
	// Both ends of a buyer's connection are in this process, and so are both ends of the gateway's to the shop.
	descriptorsPerConnection = 4
	// For listeners, the ledger, Redis and the Go runtime.
	descriptorsSetAside = 48
)

// Options say what the demo plays.
type Options struct {
	Stock  int
	Buyers int
	// Redis is a URL. Without one, the demo starts redis-server if that is on the PATH.
	Redis string
	// Race adds a second sale, in which scripts race people.
	Race bool
	// Keep leaves the shop and the gateway up until the context ends.
	Keep bool
	// JSON prints the Report and nothing else.
	JSON bool
}

func (o Options) check() error {
	if o.Stock < 1 || o.Stock > maxStock {
		return fmt.Errorf("--stock is %d; give a number of units from 1 to %d", o.Stock, maxStock)
	}
	if o.Buyers < 1 || o.Buyers > maxBuyers {
		return fmt.Errorf("--buyers is %d; give a number of buyers from 1 to %d", o.Buyers, maxBuyers)
	}
	if o.Redis == "" {
		return nil
	}
	// Neither the URL nor the parser's error is repeated: they may hold a password.
	if u, err := url.Parse(o.Redis); err != nil || !slices.Contains([]string{"redis", "rediss", "unix"}, u.Scheme) {
		return errors.New("--redis is not a Redis URL; write one like redis://127.0.0.1:6379")
	}
	return nil
}

// connectionsWithin is how many buyers can be connected at once under a limit on open files.
func connectionsWithin(descriptors int) (int, error) {
	n := (descriptors - descriptorsSetAside) / descriptorsPerConnection
	if n < 2 {
		return 0, fmt.Errorf("a limit of %d open files leaves no room for a crowd; raise it with: ulimit -n 1024", descriptors)
	}
	return min(n, maxConnections), nil
}
