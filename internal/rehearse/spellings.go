package rehearse

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/stockgate/stockgate/internal/refusal"
	"github.com/stockgate/stockgate/internal/rehearse/script"
	"github.com/stockgate/stockgate/internal/rehearse/spell"
	"github.com/stockgate/stockgate/internal/rehearse/visitor"
	"github.com/stockgate/stockgate/internal/sleep"
)

// maxHoles bounds the orders that a broken config lets the spellings place.
const maxHoles = 10

func (r *rehearsal) spellings() []spell.Spelling {
	var list []spell.Spelling
	for i, own := range r.script.Spellings {
		list = append(list, spell.Spelling{Kind: spell.Own, Name: fmt.Sprint("the script's spelling ", i+1), Request: r.script.Request(own)})
	}
	hints := spell.Hints{SKU: r.item.SKU}
	for _, match := range r.route.Match {
		hints.Fields = append(hints.Fields, fieldsIn(match.Has)...)
	}
	return append(list, spell.All(r.script.Request(r.script.Steps[r.script.OrderStep()]), hints)...)
}

// checkSpellings is the fourth check. It tries one spelling at a time, so that a rise of the count has one cause.
func (r *rehearsal) checkSpellings(ctx context.Context, check *Check) error {
	if len(r.prepared) == 0 {
		check.fail("", "raise --buyers, or the min_active of the room", "no visitor was ready to order and lost the race, so nobody can try")
		return nil
	}
	start, err := r.ordered(ctx, 0)
	if err != nil {
		return err
	}
	earlier, err := r.books.holds(ctx)
	if err != nil {
		return err
	}
	spellings, units, tried, holes := r.spellings(), start, 0, 0
	var reached []string
	// spoiled is the answer to the latest visitor who could no longer have ordered.
	var spoiled visitor.Result
	for tried < len(spellings) && holes < maxHoles && len(r.prepared) > 0 && ctx.Err() == nil {
		r.progress("spelling %d of %d", tried+1, len(spellings))
		spelling, who := spellings[tried], tried%len(r.prepared)
		answer, err := r.try(ctx, r.prepared[who], spelling)
		if err != nil {
			return fmt.Errorf("%s (%s) could not be tried: %w", spelling.Request, spelling.Name, err)
		}
		passed, now := answer.Reason() == "", units
		if passed {
			reached = append(reached, spelling.Request.String())
		}
		if passed || answer.Reason() == refusal.OutcomeUnknown {
			if now, err = r.ordered(ctx, 0); err != nil {
				return err
			}
		}
		if now > units {
			if holds, err := r.books.holds(ctx); err != nil || len(holds) > len(earlier) {
				return cmp.Or(err, errors.New("a unit came back on sale, and a spelling won it; raise pay_within for the rehearsal, and cancel no order before you are asked"))
			}
			check.fail(spelling.Request.String(), r.adviceForSpelling(spelling.Kind), "this spelling (%s) ordered the sold-out item", spelling.Name)
			r.prepared, holes = slices.Delete(r.prepared, who, who+1), holes+1
		} else if !isSoldOut(answer) {
			// A spelling proves nothing once its visitor has lost the cart or is shut out. The order itself shows that.
			if control := r.prepared[who].Do(ctx, r.script.Steps[r.script.OrderStep()]); !isSoldOut(control) {
				r.prepared, spoiled = slices.Delete(r.prepared, who, who+1), control
				if !passed {
					continue // another visitor tries it
				}
			}
		}
		units, tried = now, tried+1
	}
	if tried < len(spellings) && holes == 0 {
		check.fail(r.script.Describe(r.script.OrderStep()), "if a step after the order empties the cart or signs out, remove it from a script that --save writes; otherwise raise --buyers",
			"no visitor is left to try the other spellings, because the order itself was not refused as sold out any more: %s", cmp.Or(spoiled.Problem, "it reached the shop"))
	}
	sleep.For(ctx, r.Patience/5) // for a shop that makes its orders after it has answered
	now, err := r.ordered(ctx, 0)
	if now > units {
		check.fail(strings.Join(reached[max(0, len(reached)-5):], ", "), r.adviceForSpelling(spell.Own), "the shop's count rose a moment later; these were the last spellings that reached it")
	}
	check.Figures = map[string]int{"spellings": len(spellings), "tried": tried, "reached_shop": len(reached), "ordered": holes, "extra_units": now - start}
	check.say("%d of %d tried; the gateway stopped %d, and %d reached the shop, whose count rose by %d", tried, len(spellings), tried-len(reached), len(reached), now-start)
	return err
}

// isSoldOut allows for the pause that follows when a spelling has ordered.
func isSoldOut(answer visitor.Result) bool { return answer.Lost() || answer.Reason() == refusal.Paused }

// try sends a spelling, and returns its answer.
func (r *rehearsal) try(ctx context.Context, v *visitor.Visitor, spelling spell.Spelling) (visitor.Result, error) {
	order := r.script.OrderStep()
	step := script.Step{Order: true, Page: r.script.Steps[order].Page}
	request := v.Fill(spelling.Request)
	if spelling.Register != nil { // by a visitor with an empty cart, whom the gateway has no cause to refuse
		stranger := visitor.New(r.gateway, r.script, nil)
		if _, err := stranger.Send(ctx, spelling.Register(request).With("Authorization", ""), step); err != nil {
			return visitor.Result{}, err
		}
	}
	if spelling.Finish != nil {
		request = spelling.Finish(request)
	}
	reply, err := v.Send(ctx, request, step)
	if err != nil || reply.Reason() != "" {
		return visitor.Result{Reply: reply}, err
	}
	// A later step may be what makes the order. Those that only read are left out, since a page of thanks empties the cart.
	for _, later := range r.script.Steps[order+1:] {
		if reply.Status < http.StatusBadRequest && later.Writes() && v.Do(ctx, later).Problem != "" {
			break
		}
	}
	return visitor.Result{Reply: reply}, nil
}
