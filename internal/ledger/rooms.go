package ledger

import (
	"context"
	"database/sql"
	"errors"
	"slices"
	"strings"

	"github.com/stockgate/stockgate/internal/ledger/dialect"
	"github.com/stockgate/stockgate/internal/ledger/schema"
	"github.com/stockgate/stockgate/internal/room"
)

const (
	roundColumns = "room, round_number, sale, opened_at, seed, seed_hash, " + roundCounts
	roundCounts  = "joined, drawn, entrants, front, returned, recalled, paced_until, let_in, bought"
	passColumns  = "line_position, " + passState
	passState    = "place_number, state, expires_at, turn, misses, buyer, uses, bound_at"
	inRound      = " WHERE room = ? AND round_number = ? AND "

	// roomsVersion is the migration that adds the rooms' tables.
	roomsVersion = 3
)

// orderedPasses finds the passes whose buyer has an order that the shop or a queue has taken. A hold's time may come from
// a gateway's estimate of the ledger's clock, so it is given a second of slack.
const orderedPasses = "SELECT " + passColumns + " FROM stockgate_passes p" + inRound + `bound_at > 0 AND expires_at > ? AND EXISTS (
	SELECT 1 FROM stockgate_holds h WHERE h.buyer = p.buyer AND h.buyer <> '' AND h.live = 1 AND h.state IN ('queued', 'unpaid', 'sold')
	AND h.created_at >= p.bound_at - 1000 AND (h.sale = ? OR h.mixed = 1 OR 1 = ?)) LIMIT ?`

var errNoRound = errors.New("the room has no round in the ledger")

// ReadRoom implements room.Ledger.
func (l *Ledger) ReadRoom(ctx context.Context, need room.Need) (room.Snapshot, error) {
	return l.readRoom(ctx, l.db, need, false)
}

// CommitRoom implements room.Ledger.
func (l *Ledger) CommitRoom(ctx context.Context, need room.Need, decide func(room.Snapshot) room.Changes) error {
	return l.inRoomsTurn(ctx, func(tx *sql.Tx) error {
		s, err := l.readRoom(ctx, tx, need, true)
		switch {
		case err != nil:
			return err
		case s.Round.Number == 0:
			return errNoRound
		}
		return l.writeRoom(ctx, tx, s, decide(s))
	})
}

// forUpdate makes a SELECT lock its rows. A transaction on a file needs nothing, because it has locked the whole file.
func (l *Ledger) forUpdate() string {
	if l.dialect.File != nil {
		return ""
	}
	return " FOR UPDATE"
}

// AddRound implements room.Ledger.
func (l *Ledger) AddRound(ctx context.Context, r room.Round) error {
	args := append([]any{r.Room, r.Number, r.Sale, r.Opened, r.Seed, r.SeedHash}, countsOf(r)...)
	_, err := l.changesRow(ctx, "INSERT INTO stockgate_rounds ("+roundColumns+") VALUES ("+dialect.Placeholders(len(args))+") "+l.dialect.OnConflictIgnore("room"), args...)
	return l.withFix(err, "")
}

// ResetRooms starts a new round in each room of the sale.
func (l *Ledger) ResetRooms(ctx context.Context, sale string) error {
	rounds, err := collect(ctx, l.db, scanTimedRound, l.dialect.Bind("SELECT "+roundColumns+", "+l.dialect.Now+" FROM stockgate_rounds r "+
		"WHERE sale = ? AND round_number = (SELECT MAX(round_number) FROM stockgate_rounds WHERE room = r.room)"), sale)
	for _, s := range rounds {
		err = errors.Join(err, l.AddRound(ctx, s.Round.Next(sale, s.Now)))
	}
	return err
}

func (l *Ledger) readRoom(ctx context.Context, q querier, need room.Need, forCommit bool) (s room.Snapshot, err error) {
	bind, lock := l.dialect.Bind, ""
	if forCommit {
		lock = l.forUpdate()
	}
	rounds, err := collect(ctx, q, scanRound, bind("SELECT "+roundColumns+" FROM stockgate_rounds WHERE room = ? ORDER BY round_number DESC LIMIT 1"+lock), need.Room)
	if err != nil {
		return s, err
	}
	// The time is read by itself, because a statement that has waited for a lock may still have the time at which it began.
	now, err := collect(ctx, q, schema.ScanNumber, "SELECT "+l.dialect.Now)
	if err != nil {
		return s, err
	}
	s.Now = schema.Time(now[0])
	if len(rounds) == 0 {
		return s, nil
	}
	s.Round = rounds[0]
	if len(need.Whos) > 0 {
		query := l.dialect.Among("SELECT who, place_number FROM stockgate_places"+inRound+"who", "text", len(need.Whos))
		if s.Places, err = collect(ctx, q, scanPlace, query, inRoundOf(s.Round, arguments(need.Whos)...)...); err != nil {
			return s, err
		}
	}
	if len(need.Positions) > 0 {
		args := inRoundOf(s.Round)
		for _, position := range need.Positions {
			args = append(args, position)
		}
		query := l.dialect.Among("SELECT "+passColumns+" FROM stockgate_passes"+inRound+"line_position", "bigint", len(need.Positions))
		if s.Passes, err = collect(ctx, q, scanPass, query, args...); err != nil {
			return s, err
		}
	}
	if need.Calls {
		err = l.readCalls(ctx, q, &s, need.Items && (forCommit || s.Round.Waiting() > 0))
	}
	return s, err
}

// readCalls reads the items last. A pass that stops counting because of its order is then never seen without that order's units.
func (l *Ledger) readCalls(ctx context.Context, q querier, s *room.Snapshot, withItems bool) error {
	bind, r := l.dialect.Bind, s.Round
	alive, err := collect(ctx, q, schema.ScanNumber, bind("SELECT COUNT(*) FROM stockgate_passes"+inRound+"expires_at > ?"), inRoundOf(r, s.Now.UnixMilli())...)
	if err != nil {
		return err
	}
	s.Alive = alive[0]
	if r.Recalled < r.Returned {
		late, err := collect(ctx, q, scanPass, bind("SELECT "+passColumns+" FROM stockgate_passes"+inRound+"turn > 0 ORDER BY turn LIMIT ?"), inRoundOf(r, room.MaxCalls)...)
		if err != nil {
			return err
		}
		s.Passes = append(s.Passes, late...)
	}
	s.Ordered, err = collect(ctx, q, scanPass, bind(orderedPasses), inRoundOf(r, s.Now.Add(-room.LateOrder).UnixMilli(), r.Sale, schema.Flag(r.Sale == ""), room.MaxCalls)...)
	if err != nil || !withItems {
		return err
	}
	s.Items, err = collect(ctx, q, schema.ScanItem, bind("SELECT "+schema.ItemColumns+" FROM stockgate_items WHERE sale = ?"), r.Sale)
	return err
}

func (l *Ledger) writeRoom(ctx context.Context, tx *sql.Tx, read room.Snapshot, c room.Changes) error {
	r, now := c.Round, read.Now.UnixMilli()
	if r != read.Round {
		query := "UPDATE stockgate_rounds SET " + dialect.Assign(roundCounts, "?") + " WHERE room = ? AND round_number = ?"
		if _, err := tx.ExecContext(ctx, l.dialect.Bind(query), append(countsOf(r), r.Room, r.Number)...); err != nil {
			return err
		}
	}
	var places, passes [][]any
	for _, p := range c.Places {
		places = append(places, inRoundOf(r, p.Who, p.Number, now))
	}
	for _, p := range c.Passes {
		passes = append(passes, inRoundOf(r, p.Position, p.Number, string(p.State), p.Expires, p.Turn, p.Misses, p.Buyer, p.Uses, p.Bound, now))
	}
	if err := l.upsert(ctx, tx, "stockgate_places", "room, round_number, who", "place_number, joined_at", places); err != nil {
		return err
	}
	return l.upsert(ctx, tx, "stockgate_passes", "room, round_number, line_position", passState+", changed_at", passes)
}

// upsert writes rows that have the key's columns and then the others.
func (l *Ledger) upsert(ctx context.Context, tx *sql.Tx, table, key, others string, rows [][]any) error {
	for some := range slices.Chunk(rows, room.MaxCalls) {
		values := "(" + dialect.Placeholders(len(some[0])) + ")"
		query := "INSERT INTO " + table + " (" + key + ", " + others + ") VALUES " + values + strings.Repeat(","+values, len(some)-1) + " " + l.dialect.OnConflictUpdate(key, others)
		if _, err := tx.ExecContext(ctx, l.dialect.Bind(query), slices.Concat(some...)...); err != nil {
			return err
		}
	}
	return nil
}

// inRoundOf returns the arguments of a query that starts with inRound.
func inRoundOf(r room.Round, rest ...any) []any { return append([]any{r.Room, r.Number}, rest...) }

func countsOf(r room.Round) []any {
	return []any{r.Joined, schema.Flag(r.Drawn), r.Entrants, r.Front, r.Returned, r.Recalled, r.PacedUntil, r.LetIn, r.Bought}
}

func roundFields(r *room.Round) []any {
	return []any{&r.Room, &r.Number, &r.Sale, &r.Opened, &r.Seed, &r.SeedHash,
		&r.Joined, &r.Drawn, &r.Entrants, &r.Front, &r.Returned, &r.Recalled, &r.PacedUntil, &r.LetIn, &r.Bought}
}

func scanRound(s schema.Scanner) (r room.Round, err error) {
	err = s.Scan(roundFields(&r)...)
	return r, err
}

// scanTimedRound scans a round that is followed by the ledger's time.
func scanTimedRound(s schema.Scanner) (timed room.Snapshot, err error) {
	var now int64
	err = s.Scan(append(roundFields(&timed.Round), &now)...)
	timed.Now = schema.Time(now)
	return timed, err
}

func scanPlace(s schema.Scanner) (p room.Place, err error) {
	err = s.Scan(&p.Who, &p.Number)
	return p, err
}

func scanPass(s schema.Scanner) (p room.Pass, err error) {
	err = s.Scan(&p.Position, &p.Number, &p.State, &p.Expires, &p.Turn, &p.Misses, &p.Buyer, &p.Uses, &p.Bound)
	return p, err
}

// Rounds returns every round of every room, in order.
func (v *View) Rounds(ctx context.Context) ([]room.Round, error) {
	if v.version < roomsVersion {
		return nil, nil
	}
	return collect(ctx, v.tx, scanRound, "SELECT "+roundColumns+" FROM stockgate_rounds ORDER BY room, round_number")
}

// EachPass visits a round's passes, until visit fails.
func (v *View) EachPass(ctx context.Context, r room.Round, visit func(room.Pass) error) error {
	return each(ctx, v.tx, func(s schema.Scanner) error {
		p, err := scanPass(s)
		if err != nil {
			return err
		}
		return visit(p)
	}, v.ledger.dialect.Bind("SELECT "+passColumns+" FROM stockgate_passes WHERE room = ? AND round_number = ?"), r.Room, r.Number)
}
