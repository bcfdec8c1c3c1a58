package room

import (
	"crypto/sha3"
	"encoding/binary"
	"fmt"
)

// maxEntrants bounds the memory of a draw, which is four bytes for each entrant.
const maxEntrants = 10_000_000

// Draw turns the numbers of a round into positions.
type Draw []uint32

// NewDraw shuffles the numbers from 1 to entrants by the method of Fisher and Yates, with random bytes from SHAKE128.
// The manual gives the same steps in Python, and stored rounds depend on them, so they must never change.
func NewDraw(seed string, entrants int64) Draw {
	random := sha3.NewSHAKE128()
	_, _ = random.Write([]byte(seed)) // a hash never fails
	positions := make(Draw, entrants)
	var block [4096]byte
	for i := range positions {
		at := i * 8 % len(block)
		if at == 0 {
			_, _ = random.Read(block[:])
		}
		j := binary.BigEndian.Uint64(block[at:]) % uint64(i+1)
		positions[i] = positions[j]
		positions[j] = uint32(i + 1)
	}
	return positions
}

// Position is where a number stands in the line. Both count from 1.
func (d Draw) Position(number int64) int64 {
	if number > int64(len(d)) {
		return number
	}
	return int64(d[number-1])
}

// Audit repeats a round's draw, and checks its passes against it.
type Audit struct {
	Round Round
	// Passes counts those that Check has accepted.
	Passes int64
	draw   Draw
}

// NewAudit fails if the round contradicts itself.
func NewAudit(r Round) (*Audit, error) {
	a := &Audit{Round: r}
	switch {
	case hashOf(r.Seed) != r.SeedHash:
		return nil, a.errorf("its seed does not have the hash %s, which visitors were shown", r.SeedHash)
	case r.Entrants < 0 || r.Entrants > min(r.Joined, maxEntrants) || r.Front > r.Joined:
		return nil, a.errorf("%d visitors joined, but %d were in the draw and %d were called", r.Joined, r.Entrants, r.Front)
	}
	a.draw = NewDraw(r.Seed, r.Entrants)
	return a, nil
}

// Check fails for a pass that was given out of turn.
func (a *Audit) Check(p Pass) error {
	switch {
	case !a.Round.Drawn || p.Position > a.Round.Front:
		return a.errorf("position %d has a pass, but was never called", p.Position)
	case p.Number < 0 || p.Number > 0 && a.draw.Position(p.Number) != p.Position:
		return a.errorf("number %d has the pass of position %d, which the draw does not give it", p.Number, p.Position)
	}
	a.Passes++
	return nil
}

func (a *Audit) errorf(format string, args ...any) error {
	return fmt.Errorf("room %q, round %d: %s", a.Round.Room, a.Round.Number, fmt.Sprintf(format, args...))
}

// String keeps the seed secret until the draw.
func (a *Audit) String() string {
	r := a.Round
	if !r.Drawn {
		return fmt.Sprintf("room %s, round %d, is not drawn yet: seed hash %s, joined %d", r.Room, r.Number, r.SeedHash, r.Joined)
	}
	return fmt.Sprintf("room %s, round %d, follows its draw: seed hash %s, seed %s, entrants %d, joined %d, passes %d",
		r.Room, r.Number, r.SeedHash, r.Seed, r.Entrants, r.Joined, a.Passes)
}
