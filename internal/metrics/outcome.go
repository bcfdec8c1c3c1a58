package metrics

import (
	"slices"

	"github.com/stockgate/stockgate/internal/refusal"
)

// Outcome is what became of a request: one of the four below, or a refusal's reason.
type Outcome int

// The outcomes that are not refusals.
const (
	// Passed is a request that was answered and took no hold.
	Passed Outcome = iota
	// Won is an order that took a hold and got the shop's reply, whatever that said.
	Won
	// Queued is an order that took a hold and got a ticket.
	Queued
	// Replayed is a winner's retry.
	Replayed
)

// Outcomes is how many there are: these four, one for each reason, and one for any other reason.
const Outcomes = Replayed + 1 + refusal.Count + 1

// Refused returns the outcome for a refusal's reason.
func Refused(reason refusal.Reason) Outcome {
	reasons := refusal.Reasons()
	if i := slices.Index(reasons[:], reason); i >= 0 {
		return Replayed + 1 + Outcome(i)
	}
	return Outcomes - 1
}

// IsRefusal reports whether the gateway refused the request.
func (o Outcome) IsRefusal() bool { return o > Replayed }

func (o Outcome) String() string {
	switch {
	case !o.IsRefusal():
		return [...]string{"passed", "won", "queued", "replayed"}[o]
	case o == Outcomes-1:
		return "other"
	}
	return string(refusal.Reasons()[o-Replayed-1])
}

// Stage is a step of the order funnel, from arriving at the gateway to being sent to the shop.
type Stage int

// The stages, in order.
const (
	Arrived Stage = iota
	PastLimits
	PastCaptcha
	ReachedLedger
	Held
	Sent
	stages
)

func (s Stage) String() string {
	return [stages]string{"arrived", "past_limits", "past_captcha", "reached_ledger", "held", "sent"}[s]
}
