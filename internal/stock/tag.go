package stock

import (
	"encoding/binary"
	"strconv"
	"strings"

	"github.com/google/uuid"

	"github.com/stockgate/stockgate/internal/refusal"
	"github.com/stockgate/stockgate/internal/stock/rules"
)

// A hold's id ends with tagMark and its attempt's tag, if there is one, in place of random bytes. The journal has the
// id, so every gateway learns the tags of live holds. An id that has the mark by chance does no harm.
const (
	tagMark     = 0xf0
	tagMarkText = "f0"
)

func newHoldID(tag uint32) string {
	id := uuid.Must(uuid.NewV7())
	if tag != 0 {
		id[11] = tagMark
		binary.BigEndian.PutUint32(id[12:], tag)
	}
	return id.String()
}

// TagOf returns the tag of the attempt that won the hold, or zero.
func TagOf(holdID string) uint32 {
	digits, marked := strings.CutPrefix(holdID[max(0, len(holdID)-10):], tagMarkText)
	if !marked {
		return 0
	}
	tag, _ := strconv.ParseUint(digits, 16, 32) // zero if it is no number
	return uint32(tag)
}

// countTag needs the cache's lock.
func (c *ItemCache) countTag(e *rules.Entry) {
	tag := TagOf(e.HoldID)
	if units := c.tags[tag] + int32(e.UnitsTaken()); tag != 0 && units > 0 {
		c.tags[tag] = units
	} else {
		delete(c.tags, tag)
	}
}

// MayHaveTag reports whether a live hold may have the tag. It needs no buyer, so a loser costs no lookup of one.
func (c *ItemCache) MayHaveTag(tag uint32) bool {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return c.tags[tag] > 0 || c.tail < c.item.Seq
}

// IsFor reports whether the hold is for exactly the units that the attempt wants.
func (a Attempt) IsFor(h *rules.Hold) bool { return h.IsFor(linesOf(a.Wants)) }

// IsCoveredBy reports whether the hold has at least the units that the attempt wants.
func (a Attempt) IsCoveredBy(h *rules.Hold) bool { return h.Covers(linesOf(a.Wants)) }

// CheckAnother says what memory would answer if the attempt were a new order, on top of the buyer's holds.
func (c *Claimer) CheckAnother(a Attempt) refusal.Reason {
	pre := c.precheck(a)
	for _, w := range a.Wants {
		if w.Cache.exceedsLimit(pre.buyer, w.Quantity) {
			return rules.StrongerReason(pre.likely, refusal.BuyerLimit)
		}
	}
	return pre.likely
}

func (c *ItemCache) exceedsLimit(buyer uint64, quantity int) bool {
	terms := c.terms.Load()
	c.mu.RLock()
	defer c.mu.RUnlock()
	return terms != nil && terms.PerBuyer > 0 && int(c.holders[buyer])+quantity > terms.PerBuyer
}
