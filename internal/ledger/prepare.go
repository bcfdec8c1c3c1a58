package ledger

import (
	"context"
	"crypto/rand"
	"embed"
	"fmt"
	"io/fs"
	"time"

	"github.com/google/uuid"
	"github.com/pressly/goose/v3"

	"github.com/stockgate/stockgate/internal/stock"
)

//go:embed migrations
var migrations embed.FS

// reachTimeout keeps a gateway whose ledger hangs from being slow to serve the rest of the site.
const reachTimeout = 3 * time.Second

// Prepare implements stock.Ledger.
func (l *Ledger) Prepare(ctx context.Context) (stock.Identity, error) {
	var identity stock.Identity
	err := l.reach(ctx)
	if err == nil {
		err = l.migrate(ctx)
	}
	if err == nil {
		identity, err = l.identify(ctx)
	}
	if err == nil {
		err = l.trySale(ctx) // or the first buyer would be the one to find out
	}
	if lacksRoom(err) {
		return identity, noRoom(l.dialect.place, err) // room may come, and the rest of the site must pass meanwhile
	}
	if err != nil && l.dialect.hopeless(err) {
		err = l.withFix(err, "check ledger.url, and that the gateway may write there")
		return identity, fmt.Errorf("%w: %s: %w", stock.ErrUnusable, l.dialect.place, err)
	}
	if l.dialect.server != nil && err != nil {
		l.dropIdle() // a session keeps the settings that it began with, and would not see the operator's fix
	}
	return identity, l.withFix(err, "")
}

func (l *Ledger) dropIdle() {
	l.db.SetMaxIdleConns(0)
	l.db.SetMaxIdleConns(maxConns)
}

func (l *Ledger) migrate(ctx context.Context) error {
	files, err := fs.Sub(migrations, "migrations/"+l.dialect.name)
	if err != nil {
		return err
	}
	provider, err := goose.NewProvider(l.dialect.goose, l.db, files,
		goose.WithTableName("stockgate_migrations"), goose.WithDisableGlobalRegistry(true))
	if err != nil {
		return err
	}
	sources := provider.ListSources()
	known := sources[len(sources)-1].Version
	found, err := l.version(ctx)
	switch {
	case err != nil:
		return err
	case found > known:
		return fmt.Errorf("%w: its schema is version %d, and this stockgate knows only up to %d; upgrade stockgate",
			stock.ErrUnusable, found, known)
	case found == known:
		return nil
	}
	return l.dialect.exclusively(ctx, func() error {
		_, err := provider.Up(ctx)
		return err
	})
}

// version is 0 for a database with no ledger in it. It takes no lock and writes nothing.
func (l *Ledger) version(ctx context.Context) (int64, error) {
	ctx, cancel := context.WithTimeout(ctx, reachTimeout)
	defer cancel()
	var tables, version int64
	err := l.db.QueryRowContext(ctx, l.dialect.hasMigrations).Scan(&tables)
	if err == nil && tables > 0 {
		err = l.db.QueryRowContext(ctx, "SELECT COALESCE(MAX(version_id), 0) FROM stockgate_migrations").Scan(&version)
	}
	return version, err
}

// identify names a new ledger. Of gateways that start together, the first one's name stays.
func (l *Ledger) identify(ctx context.Context) (stock.Identity, error) {
	d := l.dialect
	_, err := l.db.ExecContext(ctx, d.bind(
		"INSERT INTO stockgate_ledger (one, id, secret, created_at) VALUES (1, ?, ?, "+d.now+") "+d.keepOld("one")),
		uuid.NewString(), rand.Text()+rand.Text())
	if err != nil {
		return stock.Identity{}, err
	}
	var identity stock.Identity
	var created int64
	err = l.db.QueryRowContext(ctx, "SELECT id, created_at FROM stockgate_ledger").Scan(&identity.ID, &created)
	if identity.Created = instant(created); err == nil && d.risks != "" {
		identity.Risks, err = collect(ctx, l.db, scanText, d.risks)
	}
	return identity, err
}
