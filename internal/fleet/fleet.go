// Package fleet has what the gateways of one ledger share, apart from stock: the operators' overrides, alarms, and
// turns at periodic jobs.
//
// There is no leader. Overrides are a numbered log in the ledger, and the rest are notes on its Board.
// Start with Overrides or Alarms. Package tuning lays overrides over a config, package alarm announces alarms, and
// package roster lists the gateways.
package fleet

import (
	"context"
	"encoding/json"
	"time"
)

// Board is the part of the ledger where gateways leave each other notes that expire.
type Board interface {
	NoteBoard
	// Turn reports true to one caller in the fleet, and then to none until every has passed.
	// That is how gateways choose which of them does a periodic job.
	Turn(ctx context.Context, name string, every time.Duration) (bool, error)
	// DeleteExpiredNotes deletes notes and turns that expired long ago.
	DeleteExpiredNotes(ctx context.Context) error
}

// NoteBoard is a Board for those who take no turns.
type NoteBoard interface {
	// Post leaves a note for the fleet, in place of any with the same name.
	Post(ctx context.Context, note Note, lasts time.Duration) error
	// Notes returns the notes that have not expired and whose names start with prefix.
	Notes(ctx context.Context, prefix string) ([]Note, error)
}

// Note is a message from one gateway to the others. Its name is at most 700 bytes.
type Note struct {
	Name, Value string
}

// ReadNotes decodes the notes under a prefix from JSON. It skips any that it cannot decode, which another version may have written.
func ReadNotes[T any](ctx context.Context, board NoteBoard, prefix string) ([]T, error) {
	notes, err := board.Notes(ctx, prefix)
	var values []T
	for _, note := range notes {
		var value T
		if json.Unmarshal([]byte(note.Value), &value) == nil {
			values = append(values, value)
		}
	}
	return values, err
}
