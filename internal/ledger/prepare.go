package ledger

import (
	"context"
	"crypto/rand"
	"fmt"
	"time"

	"github.com/google/uuid"

	"github.com/stockgate/stockgate/internal/ledger/schema"
	"github.com/stockgate/stockgate/internal/stock"
	"github.com/stockgate/stockgate/internal/stock/rules"
)

// pingTimeout keeps a ledger that hangs from delaying the gateway's start, and with it the rest of the site.
const pingTimeout = 3 * time.Second

// serverPrepareTimeout allows for migrations, which on a server only create empty tables.
const serverPrepareTimeout = time.Minute

// Prepare implements stock.Ledger.
func (l *Ledger) Prepare(ctx context.Context) (stock.Identity, error) {
	if l.dialect.Server != nil { // a file cannot hang, and indexing a large one must not be cut short
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, serverPrepareTimeout)
		defer cancel()
	}
	var identity stock.Identity
	err := l.checkServer(ctx)
	if err == nil {
		err = l.migrate(ctx)
	}
	if err == nil {
		identity, err = l.identify(ctx)
	}
	if err == nil {
		err = l.checkSale(ctx) // so that a problem shows at startup, and not at the first order
	}
	if l.dialect.File != nil {
		// A full disk is not permanent: space may be freed, and the gateway must serve the rest of the site meanwhile.
		if full := l.dialect.File.DiskFull(err); full != nil {
			return identity, full
		}
	}
	if err != nil && l.dialect.IsPermanent(err) {
		err = l.withFix(err, "check ledger.url, and that the gateway may write there")
		return identity, fmt.Errorf("%w: %s: %w", stock.ErrUnusable, l.dialect.Location, err)
	}
	if l.dialect.Server != nil && err != nil {
		l.dropIdle() // an open connection keeps its settings, and would not see the operator's fix
	}
	return identity, l.withFix(err, "")
}

func (l *Ledger) dropIdle() {
	l.db.SetMaxIdleConns(0)
	l.db.SetMaxIdleConns(maxConns)
}

// identify returns the ledger's identity, and creates it for a new ledger. If gateways start together, the first wins.
func (l *Ledger) identify(ctx context.Context) (stock.Identity, error) {
	d := l.dialect
	_, err := l.db.ExecContext(ctx, d.Bind(
		"INSERT INTO stockgate_ledger (one, id, secret, created_at) VALUES (1, ?, ?, "+d.Now+") "+d.OnConflictIgnore("one")),
		uuid.NewString(), rand.Text()+rand.Text())
	if err != nil {
		return stock.Identity{}, err
	}
	var identity stock.Identity
	var created int64
	err = l.db.QueryRowContext(ctx, "SELECT id, created_at FROM stockgate_ledger").Scan(&identity.ID, &created)
	identity.Created = schema.Time(created)
	if err == nil && d.Risks != "" {
		identity.Risks, err = collect(ctx, l.db, schema.ScanText, d.Risks)
	}
	return identity, err
}

// Secret returns the random secret that was created with the ledger. It fails until some gateway has run Prepare.
func (l *Ledger) Secret(ctx context.Context) (secret string, err error) {
	ctx, cancel := context.WithTimeout(ctx, pingTimeout)
	defer cancel()
	err = l.db.QueryRowContext(ctx, "SELECT secret FROM stockgate_ledger").Scan(&secret)
	return secret, err
}

// checkServer fails if the server does not answer in time, or is not compatible.
func (l *Ledger) checkServer(ctx context.Context) error {
	if l.dialect.Server == nil {
		return nil
	}
	pingCtx, cancel := context.WithTimeout(ctx, pingTimeout)
	defer cancel()
	if err := l.db.PingContext(pingCtx); err != nil {
		return err
	}
	return l.dialect.Server.CheckCompatible(ctx)
}

// checkSale sells one unit of a made-up item with the group commit's own statements, and rolls that back.
func (l *Ledger) checkSale(ctx context.Context) error {
	if l.dialect.Server == nil {
		return nil
	}
	name, now := "check "+rand.Text(), time.Now()
	item := rules.Item{ID: rules.ItemID{Sale: name, SKU: name}, Counts: rules.Counts{Total: 1, Sold: 1}, Seq: 1}
	hold := &rules.Hold{ID: uuid.NewString(), Sale: name, Buyer: name, State: rules.Sold, Created: now, Updated: now, SendBy: now}
	return l.dialect.Server.CheckCommit(ctx,
		rules.Need{Items: []rules.ItemID{item.ID}, HoldIDs: []string{hold.ID}},
		rules.Changes{
			Items:   []rules.Item{item},
			Updated: []rules.Update{{Hold: hold}}, // an update is an upsert, so it checks both privileges
			Journal: []rules.Entry{{Sale: name, SKU: name, Seq: 1, At: now}},
		})
}
