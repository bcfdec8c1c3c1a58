package queue

import (
	"errors"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/google/uuid"

	"github.com/stockgate/stockgate/internal/keyring"
	"github.com/stockgate/stockgate/internal/stock/rules"
)

func TestTheScheduleKeepsTheRateHoweverLateItsGatewaysAre(t *testing.T) {
	for _, perSecond := range []float64{0.5, 7, 65, 100, 333, 2000} {
		random, gap := rand.New(rand.NewPCG(1, 2)), time.Duration(float64(time.Second)/perSecond)
		began := time.UnixMilli(1_800_000_000_000)
		now, booked, sent := began, time.Time{}, 0
		for now.Sub(began) < 10*time.Minute {
			s, wait := nextSlot(booked, now, gap)
			if wait == 0 {
				booked, sent = s.end(), sent+s.orders
			}
			if most := perSecond*(now.Sub(began)+slotLength).Seconds() + 1; float64(sent) > most {
				t.Fatalf("at %v/s, %d orders were booked in %v", perSecond, sent, now.Sub(began))
			}
			now = now.Add(wait + time.Duration(random.IntN(150))*time.Millisecond)
		}
		if want := perSecond * 600; float64(sent) < 0.98*want {
			t.Errorf("at %v/s, %d of %v orders were booked", perSecond, sent, want)
		}
	}
}

func TestTheScheduleOwesLittleForAStallAndNothingForAnOldRate(t *testing.T) {
	now := time.UnixMilli(1_800_000_000_000)
	for ahead, want := range map[time.Duration]int{-time.Hour: 10, -900 * time.Millisecond: 30, 50 * time.Millisecond: 0, time.Hour: 10} {
		if s, _ := nextSlot(now.Add(ahead), now, 10*time.Millisecond); s.orders != want {
			t.Errorf("booked %v ahead: %d orders, want %d", ahead, s.orders, want)
		}
	}
}

func TestOnlyAnIssuedTicketOpens(t *testing.T) {
	var ring keyring.Ring
	tickets, id := NewTickets(&ring), uuid.NewString()
	if _, err := tickets.Issue(id); !errors.Is(err, keyring.ErrNotReady) {
		t.Fatalf("with no secret: %v", err)
	}
	ring.Set("one")
	issued, _ := tickets.Issue(id)
	ring.Set("two", "one")
	if got, err := tickets.Open(issued); got != id {
		t.Fatalf("got %q, %v", got, err)
	}
	bad := []string{"", id, issued + "A", issued[1:], issued[:47] + "\n"}
	for i := range issued {
		changed := []byte(issued)
		changed[i] ^= 1
		bad = append(bad, string(changed))
	}
	for _, ticket := range bad {
		if _, err := tickets.Open(ticket); !errors.Is(err, ErrBadTicket) {
			t.Errorf("%q gave %v", ticket, err)
		}
	}
}

func TestAStoredRequestOpensOnlyWholeAndUnderItsOwnHold(t *testing.T) {
	keys := []keyring.Key{keyring.Key("secret").Sign()}
	sealed := seal(keys[0], "ana", time.Minute, []byte("request"))
	held := func(id string, request []byte) *rules.Hold {
		return &rules.Hold{ID: id, QueuedRequest: rules.QueuedRequest{Request: request}}
	}
	if got, err := unseal(keys, held("ana", sealed)); string(got) != "request" || labelledAge(held("ana", sealed)) != time.Minute {
		t.Fatalf("got %q, %v", got, err)
	}
	bad := []*rules.Hold{held("bo", sealed)}
	for i := range sealed {
		changed := slices.Clone(sealed)
		changed[i] ^= 1
		bad = append(bad, held("ana", changed), held("ana", sealed[:i]))
	}
	for _, h := range bad {
		if _, err := unseal(keys, h); err == nil {
			t.Errorf("%x opened under hold %s", h.Request, h.ID)
		}
	}
}
