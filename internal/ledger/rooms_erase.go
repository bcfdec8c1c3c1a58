package ledger

import (
	"context"
	"database/sql"
	"math"
	"slices"
	"time"

	"github.com/stockgate/stockgate/internal/ledger/dialect"
	"github.com/stockgate/stockgate/internal/ledger/schema"
	"github.com/stockgate/stockgate/internal/room"
)

// roomRows is a change to some rows of one of a round's two tables.
type roomRows struct {
	table, key string
	// change is the statement up to its WHERE. Afterwards, a row must not meet the condition.
	change, condition string
	args              []any
}

func deletePlaces(condition string, args ...any) roomRows {
	return roomRows{"stockgate_places", "who", "DELETE FROM stockgate_places", condition, args}
}

// forgetBuyers leaves the passes in use, so that no second buyer gets one.
func forgetBuyers(condition string, args ...any) roomRows {
	return roomRows{"stockgate_passes", "line_position", "UPDATE stockgate_passes SET buyer = ''", "buyer <> '' AND " + condition, args}
}

// eraseVisitor erases a buyer, or a value of by, from every waiting room.
func (l *Ledger) eraseVisitor(ctx context.Context, value string) error {
	return l.changeRounds(ctx, func(room.Round) []roomRows {
		return []roomRows{deletePlaces("who IN (?, ?)", room.Who(value), room.WhoAt(value)), forgetBuyers("buyer = ?", value)}
	})
}

// EraseRooms erases who had each place and pass in the rooms of the sales. In a room that has no sale, it erases those
// from before a time.
func (l *Ledger) EraseRooms(ctx context.Context, sales []string, before time.Time) error {
	return l.changeRounds(ctx, func(r room.Round) []roomRows {
		cutoff := before.UnixMilli()
		if slices.Contains(sales, r.Sale) {
			cutoff = math.MaxInt64
		} else if r.Sale != "" {
			return nil
		}
		return []roomRows{deletePlaces("joined_at < ?", cutoff), forgetBuyers("changed_at < ?", cutoff)}
	})
}

// PruneRoom implements room.Ledger.
func (l *Ledger) PruneRoom(ctx context.Context, name string, before time.Time) error {
	return l.changeRounds(ctx, func(r room.Round) []roomRows {
		if r.Room != name || r.Sale != "" {
			return nil
		}
		passes := roomRows{"stockgate_passes", "line_position", "DELETE FROM stockgate_passes", "changed_at < ? AND turn = 0", []any{before.UnixMilli()}}
		return []roomRows{deletePlaces("joined_at < ?", before.UnixMilli()), passes}
	})
}

func (l *Ledger) changeRounds(ctx context.Context, changesOf func(room.Round) []roomRows) error {
	rounds, err := collect(ctx, l.db, scanRound, "SELECT "+roundColumns+" FROM stockgate_rounds")
	if err != nil {
		return err
	}
	for _, r := range rounds {
		for _, rows := range changesOf(r) {
			if err := l.changeRows(ctx, r, rows); err != nil {
				return err
			}
		}
	}
	return nil
}

// changeRows finds the rows first, since that is slow, and then changes a few at a time. It locks the round, because
// otherwise a commit that had already read a pass would write its buyer back.
func (l *Ledger) changeRows(ctx context.Context, r room.Round, rows roomRows) error {
	bind := l.dialect.Bind
	for {
		keys, err := collect(ctx, l.db, scanKey, bind("SELECT "+rows.key+" FROM "+rows.table+inRound+rows.condition+" LIMIT ?"), append(inRoundOf(r, rows.args...), erasePage)...)
		if err != nil || len(keys) == 0 {
			return err
		}
		for some := range slices.Chunk(keys, room.MaxCalls) {
			err := l.inRoomsTurn(ctx, func(tx *sql.Tx) error {
				if _, err := collect(ctx, tx, schema.ScanNumber, bind("SELECT joined FROM stockgate_rounds WHERE room = ? AND round_number = ?"+l.forUpdate()), r.Room, r.Number); err != nil {
					return err
				}
				query := rows.change + inRound + rows.condition + " AND " + rows.key + " IN (" + dialect.Placeholders(len(some)) + ")"
				_, err := tx.ExecContext(ctx, bind(query), inRoundOf(r, slices.Concat(rows.args, some)...)...)
				return err
			})
			if err != nil {
				return err
			}
		}
	}
}

// scanKey scans a text or a number, in the form in which the driver takes it back.
func scanKey(s schema.Scanner) (key any, err error) {
	err = s.Scan(&key)
	return key, err
}
