package ledger

import (
	"context"
	"embed"
	"fmt"
	"io/fs"

	"github.com/pressly/goose/v3"

	"github.com/stockgate/stockgate/internal/stock"
)

//go:embed migrations
var migrations embed.FS

// Two tables record versions. A migration that only adds is recorded in versionTable alone, so older gateways can go on
// using the ledger, and can restart on it. A migration that they cannot work with must also insert its version into
// oldestTable, which every release reads before it starts.
const (
	// oldestTable has the first migration. Its highest version is the oldest that may use the schema.
	oldestTable = "stockgate_migrations"
	// versionTable has the later migrations. Its highest version is the schema's.
	versionTable = "stockgate_schema"
)

// Versions compares a database's schema with this build.
type Versions struct {
	// Version is the last migration that the database has had, or 0 if it has no tables yet.
	Version int64
	// Oldest is the migration that a build must know to use the database.
	Oldest int64
	// Known is this build's last migration.
	Known int64
}

// CheckUsable fails if this build is too old for the schema.
func (v Versions) CheckUsable() error {
	if v.Oldest <= v.Known {
		return nil
	}
	return &FixError{
		fmt.Errorf("its schema is version %d and needs a stockgate that knows version %d, but this one knows only up to %d", v.Version, v.Oldest, v.Known),
		"upgrade stockgate",
	}
}

// versions takes no lock and writes nothing.
func (l *Ledger) versions(ctx context.Context) (v Versions, err error) {
	files, err := migrations.ReadDir("migrations/" + l.dialect.Name)
	if err != nil {
		return v, err
	}
	if v.Known, err = goose.NumericComponent(files[len(files)-1].Name()); err != nil {
		return v, err
	}
	if v.Oldest, err = l.highestVersion(ctx, oldestTable); err != nil || v.Oldest == 0 {
		return v, err
	}
	v.Version, err = l.highestVersion(ctx, versionTable)
	v.Version = max(v.Version, v.Oldest)
	return v, err
}

// highestVersion returns 0 if the table does not exist.
func (l *Ledger) highestVersion(ctx context.Context, table string) (int64, error) {
	ctx, cancel := context.WithTimeout(ctx, pingTimeout)
	defer cancel()
	var tables, version int64
	err := l.db.QueryRowContext(ctx, l.dialect.Has(table)).Scan(&tables)
	if err == nil && tables > 0 {
		err = l.db.QueryRowContext(ctx, "SELECT COALESCE(MAX(version_id), 0) FROM "+table).Scan(&version)
	}
	return version, err
}

func (l *Ledger) migrate(ctx context.Context) error {
	found, err := l.versions(ctx)
	if err != nil {
		return err
	}
	if err := found.CheckUsable(); err != nil {
		return fmt.Errorf("%w: %w", stock.ErrUnusable, err)
	}
	if found.Version >= found.Known {
		return nil
	}
	return l.dialect.WithMigrationLock(ctx, func() error {
		if found.Version == 0 && l.dialect.Server != nil {
			// goose would retry a missing permission for 3 s, and by then the gateway serves and may not exit.
			if err := l.dialect.Server.CheckCreate(ctx); err != nil {
				return err
			}
		}
		if found.Version == 0 {
			if err := l.migrateTo(ctx, 1, goose.WithTableName(oldestTable)); err != nil {
				return err
			}
		}
		return l.migrateTo(ctx, found.Known, goose.WithTableName(versionTable), goose.WithExcludeVersions([]int64{1}))
	})
}

func (l *Ledger) migrateTo(ctx context.Context, version int64, options ...goose.ProviderOption) error {
	files, err := fs.Sub(migrations, "migrations/"+l.dialect.Name)
	if err != nil {
		return err
	}
	provider, err := goose.NewProvider(l.dialect.Goose, l.db, files, append(options, goose.WithDisableGlobalRegistry(true))...)
	if err != nil {
		return err
	}
	_, err = provider.UpTo(ctx, version)
	return err
}
