package room

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stockgate/stockgate/internal/config"
	"github.com/stockgate/stockgate/internal/keyring"
	"github.com/stockgate/stockgate/internal/stock"
	"github.com/stockgate/stockgate/internal/stock/rules"
)

// model keeps a room's rows in memory, under a clock that a test moves.
type model struct {
	terms
	now       time.Time
	round     Round
	passes    map[int64]Pass
	available int
}

func defaults() *config.Room {
	return &config.Room{
		Sale: "launch", Rate: config.Rate{Tokens: 600, Per: time.Minute}, MaxActive: 500, PerUnit: 2, MinActive: 20,
		ClaimWithin: 30 * time.Second, PassFor: 10 * time.Minute,
	}
}

func newModel(visitors int64, available int) *model {
	return &model{
		terms: terms{Room: defaults(), known: true, sale: stock.Sale{Name: "launch", Items: []stock.Offer{{SKU: "a"}}}},
		now:   time.Unix(1_800_000_000, 0), round: Round{Sale: "launch", Opened: 1, Joined: visitors}, passes: map[int64]Pass{}, available: available,
	}
}

func (m *model) alive() (n int64) {
	for _, p := range m.passes {
		if p.Expires > m.now.UnixMilli() {
			n++
		}
	}
	return n
}

func (m *model) commit(jobs ...*job) {
	item := rules.Item{ID: rules.ItemID{Sale: "launch", SKU: "a"}, Counts: rules.Counts{Total: m.available}, Seq: 1}
	s := Snapshot{Now: m.now, Round: m.round, Passes: slices.Collect(maps.Values(m.passes)), Alive: m.alive(), Items: []rules.Item{item}}
	changes := decide(s, m.terms, true, jobs).changes()
	m.round = changes.Round
	for _, p := range changes.Passes {
		m.passes[p.Position] = p
	}
}

func (m *model) run(d time.Duration) {
	for end := m.now.Add(d); m.now.Before(end); m.now = m.now.Add(followEvery) {
		m.commit()
	}
}

func (m *model) comes(position int64) {
	m.commit(&job{action: come, round: 1, number: position, position: position})
}

func TestPassesAliveFollowTheStock(t *testing.T) {
	for available, want := range map[int]int64{0: 0, 1: 20, 10: 20, 11: 22, 100: 200, 1000: 500} {
		m := newModel(1000, available)
		m.Rate.Per = time.Second
		m.run(5 * time.Second)
		if m.alive() != want {
			t.Errorf("with %d units, %d passes are alive, want %d", available, m.alive(), want)
		}
	}
}

func TestTheRateBoundsThePasses(t *testing.T) {
	for rate, want := range map[config.Rate]int64{{Tokens: 600, Per: time.Minute}: 210, {Tokens: 6, Per: time.Minute}: 3} {
		m := newModel(1000, 1000)
		m.Rate = rate
		m.run(20*time.Second + followEvery)
		if m.round.Front != want {
			t.Errorf("at %s, %d were called in 20 s, want %d", rate, m.round.Front, want)
		}
	}
}

func TestNobodyIsCalledWhileTheRoomIsClosed(t *testing.T) {
	for name, closing := range map[string]func(*model){
		"the room is paused": func(m *model) { m.Paused = true },
		"the sale is paused": func(m *model) { m.sale.Paused = true },
		"it is early":        func(m *model) { m.sale.Starts = m.now.Add(time.Hour) },
		"it has ended":       func(m *model) { m.sale.Ends = m.now },
	} {
		m := newModel(10, 10)
		closing(m)
		m.run(time.Second)
		if m.round.Front != 0 {
			t.Errorf("%d were called although %s", m.round.Front, name)
		}
	}
}

func TestNoScheduleGivesAPassBeyondTheLimit(t *testing.T) {
	random, m := rand.New(rand.NewPCG(1, 2)), newModel(300, 5)
	m.MinActive, m.PassFor = 3, time.Minute
	for step := range 3000 {
		m.now = m.now.Add(time.Duration(random.IntN(4000)) * time.Millisecond)
		if random.IntN(10) == 0 {
			m.available = random.IntN(8)
		}
		before, letIn := m.alive(), m.round.LetIn
		m.comes(1 + random.Int64N(m.round.Front+1))
		if limit := m.limit(int64(m.available), m.now); m.alive() > max(before, limit) || m.available == 0 && m.round.LetIn > letIn {
			t.Fatalf("step %d: with %d units, the passes went from %d to %d", step, m.available, before, m.alive())
		}
	}
	if m.round.LetIn < 50 || m.round.Recalled < 50 {
		t.Errorf("the schedule tested little: %+v", m.round)
	}
}

func TestComingBackLateForEverDoesNotStopTheLine(t *testing.T) {
	m := newModel(3, 5)
	m.MaxActive = 1
	m.run(m.ClaimWithin + time.Second)
	// Two visitors each come back only while the other is called.
	for turn := range int64(2 * (maxMisses + 1)) {
		m.comes(1 + turn%2)
		m.run(m.ClaimWithin)
	}
	m.run(2 * m.PassFor)
	if m.round.Front != 3 || m.round.LetIn != 2 {
		t.Errorf("the round is %+v, want both let in once and the third called", m.round)
	}
}

func TestEveryNumberHasTheSameChance(t *testing.T) {
	const entrants, draws = 5, 20_000
	var seen [entrants][entrants]float64
	for i := range draws {
		for number, position := range NewDraw(fmt.Sprint("seed ", i), entrants) {
			seen[number][position-1]++
		}
	}
	for number := range seen {
		for position, n := range seen[number] {
			if math.Abs(n-draws/entrants) > 250 { // more than four standard deviations
				t.Errorf("number %d drew position %d in %v of %d draws", number+1, position+1, n, draws)
			}
		}
	}
}

// The expected positions come from the Python program in the manual.
func TestTheDrawNeverChanges(t *testing.T) {
	d := NewDraw("SEED", 1000)
	if got := []int64{d.Position(1), d.Position(2), d.Position(1000), d.Position(1001)}; !slices.Equal(got, []int64{872, 389, 485, 1001}) {
		t.Errorf("the positions are %v", got)
	}
}

func TestAVisitorFarBackAsksSeldomAndMissesNoCall(t *testing.T) {
	o := &Outlook{terms: newModel(0, 0).terms, available: 10}
	v := &view{Round: Round{Drawn: true, Joined: 100_000, Front: 20}, alive: 20, pace: 0.5}
	for number, want := range map[int64][2]time.Duration{21: {time.Second, 2 * time.Second}, 221: {10 * time.Second, 402 * time.Second}, 50_021: {time.Minute, 100_002 * time.Second}} {
		if s, _ := stand(v, o, Token{Number: number}, time.Now()); s.PollAfter != want[0] || s.Wait != want[1] {
			t.Errorf("number %d asks again after %v and waits %v, want %v", number, s.PollAfter, s.Wait, want)
		}
	}
}

// A round is named by the time before its commit, so a gateway may read the old round well after that time.
func TestAPlaceInARoundThatWasSlowToOpenIsNotCalledStale(t *testing.T) {
	const opened = 1_800_000_000_000
	l := &Line{writer: &writer{}}
	for readAfter, want := range map[time.Duration]error{2 * time.Second: errUnread, time.Minute: ErrNoPlace} {
		l.writer.view.Store(&view{Round: Round{Opened: 1}, readAt: opened + readAfter.Milliseconds()})
		if _, _, err := l.peek(Token{Round: opened, Number: 1}); !errors.Is(err, want) {
			t.Errorf("with the old round read %v later, the error is %v, want %v", readAfter, err, want)
		}
	}
}

func TestOnlyThisRoomsTokensOpen(t *testing.T) {
	var ring keyring.Ring
	ring.Set("first")
	tokens, token := NewTokens(&ring, "drop"), Token{1, 2, 3, 4}
	text := tokens.Append(nil, token)
	if got, current := tokens.Open(text); got != token || !current {
		t.Fatalf("the token opens as %+v", got)
	}
	wrong := [][]byte{nil, text[1:], append(slices.Clone(text), 'A'), NewTokens(&ring, "other").Append(nil, token)}
	for i := range text {
		for _, c := range []byte{'A', '\n', '='} {
			if text[i] != c {
				wrong = append(wrong, slices.Concat(text[:i], []byte{c}, text[i+1:]))
			}
		}
	}
	for _, text := range wrong {
		if got, _ := tokens.Open(text); got != (Token{}) {
			t.Errorf("%q opens as %+v", text, got)
		}
	}
	ring.Set("second", "first")
	if got, current := tokens.Open(text); got != token || current {
		t.Errorf("under an earlier secret, the token opens as %+v, and is current: %v", got, current)
	}
}

func BenchmarkDrawOfAMillion(b *testing.B) {
	b.ReportAllocs()
	for b.Loop() {
		NewDraw("SEED", 1_000_000)
	}
}
