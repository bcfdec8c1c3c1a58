package request

import "sync/atomic"

const (
	// freeBody is how much of a body takes no room, so that ordinary orders never compete with large ones.
	freeBody = 32 << 10
	// roomInBodies is the size of the room, in bodies of the largest size.
	roomInBodies = 128
)

// BodyRoom bounds the memory that all bodies which are read whole take together.
type BodyRoom struct{ taken atomic.Int64 }

// takeRoom makes r's share enough for size bytes, until Discharge. If there is too little, r keeps none.
func (r *Request) takeRoom(size int) bool {
	room, more := r.settings.Room, int64(size-freeBody)-r.body.room
	if room == nil || more <= 0 {
		return true
	}
	r.body.room += more
	if room.taken.Add(more) > roomInBodies*int64(r.settings.MaxBodySize) {
		r.giveRoom()
		return false
	}
	return true
}

func (r *Request) giveRoom() {
	if r.body.room > 0 {
		r.settings.Room.taken.Add(-r.body.room)
		r.body.room = 0
	}
}
