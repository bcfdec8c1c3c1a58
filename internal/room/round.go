package room

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"time"

	"github.com/stockgate/stockgate/internal/stock/rules"
)

// Round is one line in a room, from its first visitor until the next round begins.
type Round struct {
	Room string
	// Number counts from 1. It is 0 for a room that has had no round.
	Number int64
	// Sale is empty for a room that has none.
	Sale string
	// Opened is in milliseconds. Tokens name their round by it, because another ledger would use the same numbers.
	Opened int64
	// Seed is secret until the draw. SeedHash is public from the start.
	Seed, SeedHash string

	// Joined is the last number that a visitor was given.
	Joined int64
	// Drawn means that the first Entrants numbers have been shuffled. A later number is its own position.
	Drawn    bool
	Entrants int64
	// Front is the last position that was called.
	Front int64
	// Visitors who come back after a missed call form a second line, which goes first.
	// Returned is the last turn given in it, and Recalled is the last turn that was called.
	Returned, Recalled int64
	// PacedUntil is the time, in nanoseconds, up to which the room's rate has been spent.
	PacedUntil int64

	// LetIn counts the passes that visitors collected, and Bought counts those with which an order was placed.
	LetIn, Bought int64
}

// Next returns the round that follows, with a new seed.
func (r Round) Next(sale string, now time.Time) Round {
	seed := rand.Text()
	return Round{Room: r.Room, Number: r.Number + 1, Sale: sale, Opened: max(now.UnixMilli(), r.Opened+1), Seed: seed, SeedHash: hashOf(seed)}
}

// Waiting counts those who have not been called, including any who have left.
func (r Round) Waiting() int64 { return r.Joined - r.Front + r.Returned - r.Recalled }

func hashOf(seed string) string {
	sum := sha256.Sum256([]byte(seed))
	return hex.EncodeToString(sum[:])
}

// PassState is where a pass is in its life. The states are stored, so they never change their spelling.
type PassState string

// The states.
const (
	// Called passes wait for their visitor until they expire.
	Called PassState = "called"
	// Late passes are those of visitors who came back after a missed call, and wait for their Turn.
	Late PassState = "late"
	// Collected passes let their visitor in until they expire.
	Collected PassState = "collected"
	// Used passes have placed an order. They never expire, so that their buyer can pay.
	Used PassState = "used"
)

// LateOrder is how long after its pass has expired an order is still noticed. The shop may be slow to confirm one.
const LateOrder = 10 * time.Minute

// Pass is the row of a position that has been called.
type Pass struct {
	Position int64
	// Number is 0 until the visitor comes.
	Number int64
	State  PassState
	// Expires is in milliseconds. The pass counts as alive until then. It is 0 while the pass is Late or Used.
	Expires int64
	// Turn is 0 unless the pass is Late. Misses counts how often it has been.
	Turn, Misses int64
	// Buyer is the only one who may order with the pass while Uses is above 0. It is empty once erased.
	Buyer string
	// Uses counts Buyer's orders that have taken a hold, or that still may.
	Uses int64
	// Bound is when Buyer got the pass, in milliseconds. It is 0 unless the pass waits for Buyer's order to be placed.
	Bound int64
}

// Place is the number that one value of by has in a round.
type Place struct {
	Who    string
	Number int64
}

// Who is what the ledger stores for a value of by. It is a hash, because the value may be a session's secret.
func Who(value string) string {
	sum := sha256.Sum256([]byte("value " + value))
	return hex.EncodeToString(sum[:16])
}

// WhoAt is Who for a client's address. No value that a client can type gives the same text.
func WhoAt(network string) string {
	sum := sha256.Sum256([]byte("address " + network))
	return hex.EncodeToString(sum[:16])
}

// Ledger is the part of the ledger that keeps rooms.
type Ledger interface {
	// ReadRoom reads from the room's last round, and takes no lock.
	ReadRoom(ctx context.Context, need Need) (Snapshot, error)
	// CommitRoom locks the room's last round, reads from it, calls decide once, and durably writes the changes.
	// After an error, they may or may not have been written.
	CommitRoom(ctx context.Context, need Need, decide func(Snapshot) Changes) error
	// AddRound does nothing if the room already has a round with that number.
	AddRound(ctx context.Context, r Round) error
	// PruneRoom deletes the places and passes from before a time, in the room's rounds that have no sale.
	PruneRoom(ctx context.Context, room string, before time.Time) error
	// Turn is fleet.Board's.
	Turn(ctx context.Context, name string, every time.Duration) (bool, error)
}

// Need says what to read from a room's last round.
type Need struct {
	Room      string
	Whos      []string
	Positions []int64
	// Calls asks for what is needed to move the line on.
	Calls bool
	// Items adds the sale's items to that. ReadRoom leaves them out while nobody waits.
	Items bool
}

// Snapshot is what a Need has found.
type Snapshot struct {
	Now    time.Time
	Round  Round
	Places []Place
	// Passes has those of Need.Positions, and with Need.Calls the first that are Late. It may have one twice.
	Passes []Pass

	// The rest is read only with Need.Calls.
	Alive int64
	// Ordered has the passes that are not Used yet, although their buyer has placed an order.
	Ordered []Pass
	// Items are those of the round's sale. They are read after Alive and Ordered.
	Items []rules.Item
}

// Changes are the rows to write. Round is always written if it differs from the one that was read.
type Changes struct {
	Round  Round
	Places []Place
	Passes []Pass
}
