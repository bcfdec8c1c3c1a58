package ledger

import (
	"cmp"
	"context"
	"database/sql"
	"slices"
	"strings"
	"time"

	"github.com/stockgate/stockgate/internal/ledger/dialect"
	"github.com/stockgate/stockgate/internal/ledger/schema"
	"github.com/stockgate/stockgate/internal/remembered"
)

const (
	// rememberedPrefix starts the names of the notes that are remembered rows.
	rememberedPrefix = "rows "
	// forgetSlack allows for the time that the copy's own write took.
	forgetSlack = 5 * time.Second
)

// Remember implements remembered.Ledger. It takes turns with the waiting rooms, so that it stays out of a sale's way too.
func (l *Ledger) Remember(ctx context.Context, keep, forget []remembered.Copy) error {
	return l.inRoomsTurn(ctx, func(tx *sql.Tx) error {
		if err := l.forgetCopies(ctx, tx, forget); err != nil {
			return err
		}
		return l.keepCopies(ctx, tx, keep)
	})
}

func (l *Ledger) forgetCopies(ctx context.Context, tx *sql.Tx, copies []remembered.Copy) error {
	if len(copies) == 0 {
		return nil
	}
	var args []any
	var left time.Duration
	for _, c := range copies {
		args, left = append(args, rememberedPrefix+string(c.ID)), max(left, c.Left)
	}
	query := "DELETE FROM stockgate_board WHERE name IN (" + dialect.Placeholders(len(copies)) + ") AND expires_at <= " + l.dialect.Now + " + ?"
	_, err := tx.ExecContext(ctx, l.dialect.Bind(query), append(args, (left+forgetSlack).Milliseconds())...)
	return err
}

func (l *Ledger) keepCopies(ctx context.Context, tx *sql.Tx, copies []remembered.Copy) error {
	if len(copies) == 0 {
		return nil
	}
	// Gateways lock the rows in one order.
	copies = slices.SortedFunc(slices.Values(copies), func(a, b remembered.Copy) int { return cmp.Compare(a.ID, b.ID) })
	d := l.dialect
	var args []any
	for _, c := range copies {
		args = append(args, rememberedPrefix+string(c.ID), c.Text, c.Left.Milliseconds())
	}
	values := strings.Repeat(", (?, ?, "+d.Now+" + ?)", len(copies))[1:]
	result, err := tx.ExecContext(ctx, d.Bind("INSERT INTO stockgate_board (name, value, expires_at) VALUES"+values+" "+d.OnConflictIgnore("name")), args...)
	if err != nil {
		return err
	}
	if inserted, err := result.RowsAffected(); err != nil || inserted == int64(len(copies)) {
		return err
	}
	update := d.Bind("UPDATE stockgate_board SET value = CASE WHEN value = ? OR expires_at <= " + d.Now + " THEN ? ELSE '' END, " +
		"expires_at = " + d.Now + " + ? WHERE name = ?")
	for _, c := range copies {
		if _, err := tx.ExecContext(ctx, update, c.Text, c.Text, c.Left.Milliseconds(), rememberedPrefix+string(c.ID)); err != nil {
			return err
		}
	}
	return nil
}

// Recall implements remembered.Reader.
func (l *Ledger) Recall(ctx context.Context, id remembered.ID) (text string, found bool, err error) {
	return l.recall(ctx, l.db, id)
}

// Recall implements remembered.Reader.
func (v *View) Recall(ctx context.Context, id remembered.ID) (text string, found bool, err error) {
	return v.ledger.recall(ctx, v.tx, id)
}

func (l *Ledger) recall(ctx context.Context, q querier, id remembered.ID) (text string, found bool, err error) {
	err = each(ctx, q, func(s schema.Scanner) error {
		found = true
		return s.Scan(&text)
	}, l.dialect.Bind("SELECT value FROM stockgate_board WHERE name = ? AND expires_at > "+l.dialect.Now), rememberedPrefix+string(id))
	return text, found, err
}
