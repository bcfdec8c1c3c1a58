package ledger

import (
	"context"

	"github.com/stockgate/stockgate/internal/stock/rules"
)

// server is what a database server adds to a dialect: ways to learn whether it would let a gateway sell.
// None of them leaves a change, or locks a row that a seller needs.
type server interface {
	// suits checks the server's version and the way to it, before any other statement is sent.
	suits(ctx context.Context) error
	// tryCreate checks that a gateway could make the tables and write to them.
	tryCreate(ctx context.Context) error
	// tryCommit sends a group commit on a connection of its own, and rolls it back.
	tryCommit(ctx context.Context, need rules.Need, changes rules.Changes) error
	// fix says what the operator can do about an error. It is empty if that is not known.
	fix(err error) string
}
