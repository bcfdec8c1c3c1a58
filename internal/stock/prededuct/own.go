package prededuct

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/stockgate/stockgate/internal/redisconn"
	"github.com/stockgate/stockgate/internal/stock"
)

// ownerLifetime, in ms, is how long a ledger counts as live after its last gateway was heard from.
const ownerLifetime = "5000"

// Acquire implements stock.Registry.
func (c *Counters) Acquire(ctx context.Context, request stock.OwnerRequest) (stock.Owner, error) {
	watch := "0"
	if request.Watch {
		watch = "1"
	}
	args := []string{request.Ledger, strconv.FormatInt(request.Since, 10), watch, ownerLifetime}
	reply, err := c.conn.Run(ctx, c.ownScript, []string{redisconn.OwnerKey(request.Sale)}, args)
	if err != nil {
		return stock.Owner{}, err
	}
	text, err := reply.ToString()
	if err != nil {
		return stock.Owner{}, fmt.Errorf("reading the sale's owner: %w", err)
	}
	sinceText, ledger, _ := strings.Cut(text, " ")
	since, err := strconv.ParseInt(sinceText, 10, 64)
	return stock.Owner{Ledger: ledger, Since: since}, err
}
