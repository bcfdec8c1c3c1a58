package ctl

import (
	"context"
	"net/http"

	"github.com/stockgate/stockgate/internal/admin"
)

type roomList struct{ Rooms []admin.RoomAnswer }

// Rooms shows every waiting room.
func (s *Session) Rooms(ctx context.Context) error {
	return show(ctx, s, get("rooms"), func(out *screen, l roomList) { drawRooms(out, l.Rooms...) })
}

// Room shows one, with what is needed to check its draw.
func (s *Session) Room(ctx context.Context, name string) error {
	return show(ctx, s, get("rooms", name), func(out *screen, r admin.RoomAnswer) {
		drawRooms(out, r)
		out.table("ROUND", "SEED_HASH", "SEED")
		out.row(r.Round, r.SeedHash, r.Seed)
	})
}

// PatchRoom changes a room's settings, or pauses it.
func (s *Session) PatchRoom(ctx context.Context, name string, patch Patch) error {
	return show(ctx, s, send(http.MethodPatch, patch, "rooms", name), func(out *screen, r admin.RoomAnswer) { drawRooms(out, r) })
}

func drawRooms(out *screen, rooms ...admin.RoomAnswer) {
	out.table("ROOM", "SALE", "STATE", "JOINED", "WAITING", "LET_IN", "ALIVE", "MAY_BE_ALIVE", "BOUGHT")
	for _, r := range rooms {
		if r.Round == 0 { // zeros would look like an empty line
			out.row(r.Name, r.Sale, "unread", "", "", "", "", "", "")
		} else {
			out.row(r.Name, r.Sale, r.State, r.Joined, r.Waiting, r.LetIn, r.Alive, r.Limit, r.Bought)
		}
	}
	out.table("ROOM", "RATE", "MAX_ACTIVE", "PER_UNIT", "MIN_ACTIVE", "CLAIM_WITHIN", "PASS_FOR", "JOIN_RATE", "OVERRIDDEN")
	for _, r := range rooms {
		out.row(r.Name, r.Rate, r.MaxActive, r.PerUnit, r.MinActive, r.ClaimWithin, r.PassFor, r.JoinRate, r.Overridden)
	}
}
