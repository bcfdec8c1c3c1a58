package ledgertest

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"go.uber.org/zap"
	"go.uber.org/zap/zaptest"

	"github.com/stockgate/stockgate/internal/config"
	"github.com/stockgate/stockgate/internal/dev/testenv"
	"github.com/stockgate/stockgate/internal/fleet"
	"github.com/stockgate/stockgate/internal/orders/audit"
	"github.com/stockgate/stockgate/internal/room"
	"github.com/stockgate/stockgate/internal/sqlurl"
	"github.com/stockgate/stockgate/internal/stock"
)

// line is one gateway's part in the room "drop". It moves only when a test calls follow, or when a visitor does something.
type line struct {
	*sale
	*room.Line
	url   string
	rooms *hookedRooms
}

// hookedRooms is a real ledger that counts a room's reads and commits, and can lose the answer to a commit.
type hookedRooms struct {
	room.Ledger
	calls    atomic.Int64
	loseNext atomic.Bool
	// beforeRead may be nil.
	beforeRead func()
}

var errAnswerLost = errors.New("the answer was lost")

func (l *hookedRooms) ReadRoom(ctx context.Context, need room.Need) (room.Snapshot, error) {
	l.calls.Add(1)
	if l.beforeRead != nil {
		l.beforeRead()
	}
	return l.Ledger.ReadRoom(ctx, need)
}

func (l *hookedRooms) CommitRoom(ctx context.Context, need room.Need, decide func(room.Snapshot) room.Changes) error {
	l.calls.Add(1)
	err := l.Ledger.CommitRoom(ctx, need, decide)
	if l.loseNext.Swap(false) {
		return errAnswerLost
	}
	return err
}

// oneAtATime lets one visitor in at a time. No call or pass runs out unless a test says so.
func oneAtATime() *config.Room {
	return &config.Room{Sale: "launch", Rate: config.Rate{Tokens: 1e6, Per: time.Second}, MaxActive: 1, PerUnit: 2, ClaimWithin: time.Hour, PassFor: time.Hour}
}

func openLine(t *testing.T, url string, plan stock.Sale, settings *config.Room) *line {
	t.Helper()
	s := openSale(t, url, plan)
	testenv.Eventually(t, "the sale is in the ledger", s.service.Up)
	rooms := &hookedRooms{Ledger: s.ledger}
	l := &line{s, room.NewLine("drop", settings, rooms, s.service, zaptest.NewLogger(t, zaptest.Level(zap.WarnLevel))), url, rooms}
	l.follow()
	return l
}

func startingLater() stock.Sale {
	plan := units(5)
	plan.Starts = time.Now().Add(time.Hour)
	return plan
}

func (l *line) follow() { l.Follow(l.t.Context()) }

func (l *line) reschedule(plan stock.Sale) {
	l.service.Configure(l.t.Context(), []stock.Sale{plan})
	l.follow()
}

func (l *line) joins(who string, want room.State) room.Standing {
	l.t.Helper()
	if who != "" {
		who = room.Who(who)
	}
	s, err := l.Join(who)
	if err != nil || s.State != want {
		l.t.Fatalf("a join gave %q and the error %v, want %q", s.State, err, want)
	}
	return s
}

func (l *line) finds(earlier room.Standing, want room.State) room.Standing {
	l.t.Helper()
	l.follow()
	s, err := l.Look(earlier.Token)
	if err != nil || s.State != want {
		l.t.Fatalf("number %d is %q with the error %v, want %q", earlier.Token.Number, s.State, err, want)
	}
	return s
}

// runOut ends the time of every pass in the state.
func (l *line) runOut(state room.PassState) {
	_, err := SQL(l.t, l.url).Exec("UPDATE stockgate_passes SET expires_at = 1 WHERE state = '" + string(state) + "'")
	must(l.t, err)
}

func (l *line) count(query string) (n int) {
	must(l.t, SQL(l.t, l.url).QueryRow("SELECT COUNT(*) FROM "+query).Scan(&n))
	return n
}

func (l *line) reserves(s room.Standing, buyer string, want error) (giveBack func()) {
	l.t.Helper()
	giveBack, err := l.Reserve(&s, buyer)
	if !errors.Is(err, want) {
		l.t.Fatalf("%s was given the error %v, want %v", buyer, err, want)
	}
	return giveBack
}

type figures struct{ waiting, letIn, alive, bought int64 }

func (l *line) hasFigures(want figures) {
	l.t.Helper()
	l.follow()
	s := l.Status()
	if got := (figures{s.Waiting, s.LetIn, s.Alive, s.Bought}); got != want {
		l.t.Fatalf("the figures are %+v, want %+v", got, want)
	}
}

func roomRules() suite {
	return suite{
		"early visitors are shuffled, later ones follow, and the audit repeats the draw": func(t *testing.T, url string) {
			a, b := openLine(t, url, startingLater(), oneAtATime()), openLine(t, url, startingLater(), oneAtATime())
			early := make([]room.Standing, 40)
			var crowd sync.WaitGroup
			for i := range early {
				crowd.Go(func() { early[i], _ = []*line{a, b}[i%2].Join("") })
			}
			crowd.Wait()
			for _, s := range early {
				if s.State != room.Early || s.Position != 0 || s.Ahead != 0 || s.Proof().Seed != "" || s.Proof().SeedHash == "" {
					t.Fatalf("before the draw, a visitor sees %+v and %+v", s, s.Proof())
				}
			}
			a.reschedule(units(5))
			late := b.joins("", room.Waiting) // b has the old start, and must not undo the draw
			proof, byNumber := late.Proof(), make([]int64, len(early))
			b.follow()
			for _, s := range early {
				s, err := b.Look(s.Token)
				must(t, err)
				byNumber[s.Token.Number-1] = s.Position
				if s.Position != room.NewDraw(proof.Seed, proof.Entrants).Position(s.Token.Number) {
					t.Errorf("number %d has position %d, which is not the draw's", s.Token.Number, s.Position)
				}
			}
			if slices.IsSorted(byNumber) || late.Position != 41 || proof.SeedHash != early[0].Proof().SeedHash {
				t.Errorf("the early positions are %v, the late one is %d, and the proof is %+v", byNumber, late.Position, proof)
			}
			if slices.Sort(byNumber); byNumber[0] != 1 || byNumber[39] != 40 || len(slices.Compact(byNumber)) != 40 {
				t.Errorf("the positions are %v", byNumber)
			}

			summary, err := audit.Run(t.Context(), url)
			if err != nil || !strings.Contains(summary.String(), "seed "+proof.Seed+", entrants 40, joined 41, passes 1") {
				t.Fatalf("the audit says %v, with the error %v", summary, err)
			}
			for _, c := range [][2]string{{"stockgate_passes SET place_number = 41", "which the draw does not give it"}, {"stockgate_rounds SET seed = 'other'", "does not have the hash"}} {
				_, err := SQL(t, url).Exec("UPDATE " + c[0])
				must(t, err)
				if _, err := audit.Run(t.Context(), url); !errors.Is(err, audit.ErrDiffers) || !strings.Contains(err.Error(), c[1]) {
					t.Errorf("after UPDATE %s, the audit gave %v", c[0], err)
				}
			}
		},
		"one by has one place on every gateway, until its pass expires": func(t *testing.T, url string) {
			a, b := openLine(t, url, units(5), oneAtATime()), openLine(t, url, units(5), oneAtATime())
			var crowd sync.WaitGroup
			for i := range 20 {
				crowd.Go(func() {
					if s, err := []*line{a, b}[i%2].Join(room.Who("ana")); err != nil || s.Position != 1 || !s.HasPass {
						t.Errorf("ana has position %d and is %s, with the error %v", s.Position, s.State, err)
					}
				})
			}
			crowd.Wait()
			if first, again := a.joins("bo", room.Waiting), b.joins("bo", room.Waiting); first.Position != 2 || again.Token != first.Token {
				t.Errorf("bo has %+v and %+v", first.Token, again.Token)
			}
			a.hasFigures(figures{waiting: 1, letIn: 1, alive: 1})
			a.runOut(room.Collected)
			if s := openLine(t, url, units(5), oneAtATime()).joins("ana", room.Waiting); s.Position != 3 {
				t.Errorf("after her pass expired, ana has position %d", s.Position)
			}
		},
		"a pass serves one of many buyers who race on two gateways": func(t *testing.T, url string) {
			a, b := openLine(t, url, units(5), oneAtATime()), openLine(t, url, units(5), oneAtATime())
			pass := a.joins("", room.Admitted)
			passes, results := []room.Standing{pass, b.finds(pass, room.Admitted)}, make([]error, 20)
			var crowd sync.WaitGroup
			for i := range results {
				crowd.Go(func() { _, results[i] = []*line{a, b}[i%2].Reserve(&passes[i%2], fmt.Sprint("buyer ", i)) })
			}
			crowd.Wait()
			if rest := slices.DeleteFunc(results, func(err error) bool { return errors.Is(err, room.ErrOtherBuyer) }); len(rest) != 1 || rest[0] != nil {
				t.Errorf("those who were not refused got %v, want one success", rest)
			}
		},
		"a pass is the first holder's, outlives a declined card, and stops counting once its order is placed": func(t *testing.T, url string) {
			a, b := openLine(t, url, units(5), oneAtATime()), openLine(t, url, units(5), oneAtATime())
			pass, next := a.joins("", room.Admitted), a.joins("", room.Waiting)
			a.reserves(pass, "typo", nil)()
			a.reserves(pass, "ana", nil)
			a.claim("ana", "").wins().fails()
			a.reserves(pass, "ana", nil)() // an order that took no hold must not free the pass
			b.reserves(b.finds(pass, room.Admitted), "bo", room.ErrOtherBuyer)
			b.hasFigures(figures{waiting: 1, letIn: 1, alive: 1})

			b.reserves(b.finds(pass, room.Admitted), "ana", nil)
			order := b.claim("ana", "").wins()
			b.hasFigures(figures{waiting: 1, letIn: 1, alive: 1})
			order.succeeds("1")
			testenv.Eventually(t, "the order is noticed", func() bool { a.follow(); return a.Status().Bought == 1 })
			b.finds(next, room.Admitted)
			b.hasFigures(figures{letIn: 2, alive: 1, bought: 1})

			pass.Token.Expires = 1
			pass = a.finds(pass, room.Admitted)
			a.reserves(pass, "ana", nil)()
			a.reserves(pass, "bo", room.ErrOtherBuyer)
		},
		"no pass is given while no unit is available, and everyone hears when none can come back": func(t *testing.T, url string) {
			plan := stock.Sale{Name: "launch", Items: []stock.Offer{{SKU: "a", Total: 1}}}
			a := openLine(t, url, plan, oneAtATime())
			order := a.claim("ana", "").wins()
			bo := a.finds(a.joins("", room.Waiting), room.Waiting)
			if bo.Outlook.Delay != room.AllHeld || bo.Wait != room.Unknown || bo.Outlook.Items[0] != (room.Item{SKU: "a", Held: 1}) {
				t.Errorf("while the unit is held, bo is told %s and the wait %v", bo.Outlook.JSON, bo.Wait)
			}
			order.fails()
			a.hasCounts("a", 0, 0)
			a.finds(bo, room.Admitted)
			cy := a.joins("", room.Waiting)
			a.claim("bo", "").wins().succeeds("1")
			a.finds(cy, room.SoldOut)
		},
		"the line goes past one who left, who keeps the turn": func(t *testing.T, url string) {
			a, b := openLine(t, url, units(5), oneAtATime()), openLine(t, url, units(5), oneAtATime())
			a.joins("", room.Admitted)
			asleep, bo, cy := a.joins("", room.Waiting), a.joins("", room.Waiting), a.joins("", room.Waiting)
			a.runOut(room.Collected)
			a.hasFigures(figures{waiting: 2, letIn: 1, alive: 1})
			a.runOut(room.Called)
			b.finds(bo, room.Admitted)
			awake := b.finds(asleep, room.Waiting)
			if behind := a.finds(cy, room.Waiting); awake.Position != 2 || awake.Ahead != 0 || behind.Ahead != 1 {
				t.Errorf("the sleeper has position %d with %d ahead, and the next has %d ahead", awake.Position, awake.Ahead, behind.Ahead)
			}
			a.runOut(room.Collected)
			a.finds(cy, room.Waiting)
			a.finds(awake, room.Admitted)
		},
		"waiting costs no I/O, even with an old token": func(t *testing.T, url string) {
			a := openLine(t, url, units(5), oneAtATime())
			expired, asleep, inside, waiting := a.joins("", room.Admitted), a.joins("", room.Waiting), a.joins("", room.Waiting), a.joins("", room.Waiting)
			a.runOut(room.Collected)
			a.follow()
			a.runOut(room.Called)
			b := openLine(t, url, units(5), oneAtATime())
			expired.Token.Expires = 0
			visitors := []room.Standing{expired, asleep, inside, waiting, b.finds(expired, room.Expired), b.finds(inside, room.Admitted), b.finds(asleep, room.Waiting)}
			before := b.rooms.calls.Load()
			for _, s := range visitors {
				_, err := b.Look(s.Token)
				must(t, err)
			}
			if _, err := b.Look(room.Token{Round: 1, Number: 1}); !errors.Is(err, room.ErrNoPlace) {
				t.Errorf("a token of an earlier round gave %v", err)
			}
			if calls := b.rooms.calls.Load() - before; calls != 0 {
				t.Errorf("the polls made %d calls to the ledger", calls)
			}
		},
		"a lost answer gives no place twice, and frees no pass": func(t *testing.T, url string) {
			a := openLine(t, url, units(5), oneAtATime())
			pass := a.joins("ana", room.Admitted)
			a.rooms.loseNext.Store(true)
			if _, err := a.Join(room.Who("bo")); !errors.Is(err, errAnswerLost) {
				t.Fatalf("the join gave %v", err)
			}
			if cy, bo := a.joins("cy", room.Waiting), a.joins("bo", room.Waiting); bo.Position != 2 || cy.Position != 3 {
				t.Errorf("bo has position %d, and cy %d", bo.Position, cy.Position)
			}
			a.rooms.loseNext.Store(true)
			a.reserves(pass, "ana", errAnswerLost)
			a.reserves(pass, "bo", room.ErrOtherBuyer)
			a.reserves(pass, "ana", nil)
		},
		"a commit of joins does not hold up a claim on a database server": func(t *testing.T, url string) {
			if sqlurl.KindOf(url) == sqlurl.KindSQLite {
				t.Skip("a file has only one lock")
			}
			a := openLine(t, url, units(5), oneAtATime())
			// The server may end this transaction for idling, so its own result does not matter.
			_ = a.ledger.CommitRoom(t.Context(), room.Need{Room: "drop", Calls: true, Items: true}, func(s room.Snapshot) room.Changes {
				a.claim("ana", "").wins()
				return room.Changes{Round: s.Round}
			})
			a.hasCounts("a", 1, 0)
		},
		"a reset or a later start begins a new round": func(t *testing.T, url string) {
			a := openLine(t, url, units(5), oneAtATime())
			for i, begin := range []func(){
				func() { must(t, a.ledger.ResetRooms(t.Context(), "launch")); a.follow() },
				func() { a.reschedule(startingLater()) },
			} {
				old := a.joins("ana", room.Admitted)
				begin()
				if _, err := a.Look(old.Token); !errors.Is(err, room.ErrNoPlace) || a.Status().Round != int64(i+2) || a.Status().SeedHash == old.Proof().SeedHash {
					t.Fatalf("the old pass gives %v, and the room has %+v", err, a.Status())
				}
				a.reserves(old, "ana", room.ErrNoPlace)
			}
			a.joins("ana", room.Early)
		},
		"a gateway that starts during the draw begins no new round": func(t *testing.T, url string) {
			a := openLine(t, url, startingLater(), oneAtATime())
			ana := a.joins("ana", room.Early)
			b := openSale(t, url, startingLater())
			rooms := &hookedRooms{Ledger: b.ledger, beforeRead: sync.OnceFunc(func() {
				starts := fleet.Setting{Scope: fleet.SaleScope, Name: "launch", Key: "starts"}
				must(t, a.service.Overrides.Set(t.Context(), fleet.Override{Setting: starts, Value: []byte(`"2020-01-01T00:00:00Z"`)}))
				a.follow()
			})}
			room.NewLine("drop", oneAtATime(), rooms, b.service, zap.NewNop()).Follow(t.Context())
			a.follow()
			if round := a.Status().Round; round != 1 {
				t.Fatalf("the room is in round %d", round)
			}
			a.finds(ana, room.Admitted)
		},
		"erasing a buyer or a sale erases its places, and frees no pass": func(t *testing.T, url string) {
			a := openLine(t, url, units(5), oneAtATime())
			pass := a.joins("ana", room.Admitted)
			a.reserves(pass, "ana", nil)
			a.joins("bo", room.Waiting)
			_, err := a.ledger.EraseBuyer(t.Context(), "ana")
			must(t, err)
			must(t, a.ledger.EraseRooms(t.Context(), []string{"other"}, time.Now().Add(time.Hour)))
			must(t, a.ledger.PruneRoom(t.Context(), "drop", time.Now().Add(time.Hour)))
			if places, buyers := a.count("stockgate_places"), a.count("stockgate_passes WHERE buyer <> ''"); places != 1 || buyers != 0 {
				t.Errorf("the ledger has %d places and %d buyers, want bo's place alone", places, buyers)
			}
			a.reserves(pass, "bo", room.ErrOtherBuyer)
			must(t, a.ledger.EraseRooms(t.Context(), []string{"launch"}, time.Time{}))
			if places := a.count("stockgate_places"); places != 0 {
				t.Errorf("the ledger has %d places", places)
			}
		},
		"a room without a sale forgets its old visitors": func(t *testing.T, url string) {
			settings := oneAtATime()
			settings.Sale = ""
			a := openLine(t, url, units(0), settings)
			pass := a.joins("ana", room.Admitted)
			must(t, a.ledger.PruneRoom(t.Context(), "drop", time.Now().Add(-time.Hour)))
			if rows := a.count("stockgate_places") + a.count("stockgate_passes"); rows != 2 {
				t.Fatalf("the ledger has %d rows, want the new place and its pass", rows)
			}
			must(t, a.ledger.PruneRoom(t.Context(), "drop", time.Now().Add(time.Hour)))
			if rows := a.count("stockgate_places") + a.count("stockgate_passes"); rows != 0 {
				t.Fatalf("the ledger has %d rows", rows)
			}
			pass.Token.Expires = 0
			openLine(t, url, units(0), settings).finds(pass, room.Expired)
		},
	}
}
