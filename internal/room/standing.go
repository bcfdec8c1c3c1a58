package room

import (
	"time"
)

// State is what a visitor is told.
type State string

// The states.
const (
	Early    State = "early"
	Waiting  State = "waiting"
	Admitted State = "admitted"
	Expired  State = "expired"
	SoldOut  State = "sold_out"
	Ended    State = "ended"
)

const (
	longestPoll = time.Minute
	// pollsPerSecond is how fast a crowd is asked to come for the result of the draw.
	pollsPerSecond = 20_000
	// Unknown is the Wait of a line that stands still.
	Unknown time.Duration = -1
)

// Standing is one visitor's state at one moment.
type Standing struct {
	State State
	// Token is the visitor's newest. It is zero for a visitor without a place.
	Token Token
	// HasPass may also be true when the sale is sold out, so that a buyer can pay.
	HasPass bool
	// Position is 0 until the draw.
	Position int64
	// Ahead counts those who will be called first, including any who have left.
	Ahead int64
	// Wait is the estimated time until the visitor is called, or until the start while the state is Early.
	Wait time.Duration
	// PollAfter is 0 if there is no reason to ask again.
	PollAfter time.Duration

	Outlook *Outlook
	view    *view
}

// Proof is what a visitor needs to check the draw.
type Proof struct {
	SeedHash string
	// Seed is empty until the draw.
	Seed     string
	Entrants int64
}

// Proof is zero if this gateway has not read the round.
func (s *Standing) Proof() Proof {
	switch {
	case s.view == nil:
		return Proof{}
	case !s.view.Drawn:
		return Proof{SeedHash: s.view.SeedHash}
	}
	return Proof{s.view.SeedHash, s.view.Seed, s.view.Entrants}
}

// stand answers from memory. The view must be of the token's round, unless the token is a pass that has not expired.
// If isCalled is true, the ledger may have a better answer.
func stand(v *view, o *Outlook, t Token, now time.Time) (s Standing, isCalled bool) {
	s = Standing{Token: t, Outlook: o, view: v}
	if v != nil && v.Drawn {
		s.Position = v.draw.Position(t.Number)
	}
	ms := now.UnixMilli()
	if s.Position > 0 && t.Expires <= ms && (t.Expires > 0 || s.Position <= v.Front && t.Turn <= v.Recalled) {
		if p := v.known.get(s.Position); p.answersPoll(v, ms) {
			s.Token.Turn, s.Token.Expires = p.Turn, p.Expires
			if p.State == Used {
				s.Token.Expires = never
			}
		} else {
			isCalled = true
		}
	}
	closed := o.Closed(now)
	s.HasPass = s.Token.Expires > ms
	switch {
	case closed != "":
		s.State = closed
	case s.HasPass:
		s.State = Admitted
	case s.Token.Expires > 0:
		s.State = Expired
	case s.Position == 0:
		s.awaitDraw(now)
	default:
		s.awaitCall(now)
	}
	return s, isCalled && (closed == "" || t.Expires > 0)
}

// awaitDraw spreads the crowd's first polls after the start, and still leaves those who are called time to come.
func (s *Standing) awaitDraw(now time.Time) {
	s.State, s.Wait = Early, max(s.Outlook.Starts.Sub(now), 0)
	spread := min(time.Duration(s.view.Joined)*time.Second/pollsPerSecond, s.Outlook.ClaimWithin/2)
	s.PollAfter = s.Wait + spread*time.Duration(s.Token.Number%64)/64
	if s.Wait > longestPoll {
		s.PollAfter = longestPoll
	}
	s.PollAfter = max(s.PollAfter, time.Second)
}

func (s *Standing) awaitCall(now time.Time) {
	v, o := s.view, s.Outlook
	s.State, s.Wait = Waiting, Unknown
	switch {
	case s.Token.Turn > v.Recalled:
		s.Ahead = s.Token.Turn - v.Recalled - 1
	case s.Position > v.Front:
		s.Ahead = s.Position - v.Front - 1 + v.Returned - v.Recalled
	}
	// The line cannot move faster than its rate, so a visitor who asks again after half of that time misses no call.
	soonest := float64(s.Ahead) / o.Rate.PerSecond()
	s.PollAfter = max(seconds(min(soonest/2, longestPoll.Seconds())), time.Second)

	if limit := o.limit(o.available, now); limit > 0 {
		// At worst, no visitor orders, and every pass counts until it expires.
		slowest := float64(limit) / o.PassFor.Seconds()
		mustLeave := s.Ahead + 1 - (limit - v.alive)
		s.Wait = seconds(max(soonest, float64(mustLeave)/max(v.pace, slowest)))
	}
}

// seconds stops at a year, which is far from overflow.
func seconds(n float64) time.Duration {
	return time.Duration(min(n, 365*24*60*60) * float64(time.Second))
}
