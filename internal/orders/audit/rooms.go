package audit

import (
	"context"
	"fmt"

	"github.com/stockgate/stockgate/internal/ledger"
	"github.com/stockgate/stockgate/internal/room"
)

// checkRooms repeats the draw of every round of every waiting room, and returns a line about each.
func checkRooms(ctx context.Context, view *ledger.View) (lines string, _ error) {
	rounds, err := view.Rounds(ctx)
	if err != nil {
		return "", err
	}
	for _, round := range rounds {
		draw, err := room.NewAudit(round)
		if err != nil {
			return "", differs(err)
		}
		if err := view.EachPass(ctx, round, func(p room.Pass) error { return differs(draw.Check(p)) }); err != nil {
			return "", err
		}
		lines += "\n" + draw.String()
	}
	return lines, nil
}

func differs(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%w: %w", ErrDiffers, err)
}
