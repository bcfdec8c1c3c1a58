package e2e

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
)

// judgement is a promise. Its check is given the shop's record, and lists each breach.
type judgement struct {
	promise string
	check   func(*storm, record) []string
}

// shopJudgements hold at any moment, and ask no gateway.
func shopJudgements() []judgement {
	return []judgement{
		{"never more live orders than total", atEveryArrival(noOversell)},
		{"no buyer over the limit", atEveryArrival(noBuyerOverLimit)},
		{"no buyer over the limit across items", noBuyerHasTwoSizes},
		{"no hold delivered twice", noHoldTwice},
		{"one live order for a key", atEveryArrival(oneOrderPerKey)},
		{"a buyer's yes is an order of theirs", yesIsTrue},
		{"no place in the room is lost or given twice", noPlaceLostOrGivenTwice},
		{"no pass serves two buyers", noPassServesTwoBuyers},
	}
}

// closingJudgements hold once the faults have stopped and latecomers have bought what they could.
func closingJudgements() []judgement {
	return []judgement{
		{"every order had its hold", func(s *storm, _ record) []string { s.gateways[0].agreesWith(s.shop); return nil }},
		{"every unit is paid for, and the ledger knows each order's end", allPaidFor},
		{"every ticket ends true to the shop", ticketsAreTrue},
		{"no published order is lost", nothingPublishedIsLost},
		{"the run had every end of an order", everyEndOccurs},
		{"the room's line moves on", theLineMovesOn},
		{"the audit is clean", auditIsClean},
	}
}

func (s *storm) judge(judgements []judgement) {
	s.t.Helper()
	known := s.office.record()
	for _, j := range judgements {
		if breaches := j.check(s, known); len(breaches) > 0 {
			s.t.Errorf("broken: %s\n%s", j.promise, strings.Join(breaches, "\n"))
		}
	}
}

func compareLines(a, b line) int { return cmp.Compare(a.SKU, b.SKU) }

// atEveryArrival checks the orders that were live as each came: a later cancellation excuses nothing.
func atEveryArrival(check func(s *storm, live []visit) []string) func(*storm, record) []string {
	return func(s *storm, r record) []string {
		for _, v := range r.visits {
			if breaches := check(s, r.liveAt(v.number)); len(breaches) > 0 {
				return append(breaches, fmt.Sprint("as order ", v.number, " arrived"))
			}
		}
		return nil
	}
}

func noOversell(s *storm, live []visit) (breaches []string) {
	units := map[string]int{}
	for _, v := range live {
		for _, l := range v.lines {
			units[l.SKU] += l.Quantity
		}
	}
	for sku, n := range units {
		if n > s.totals[sku] {
			breaches = append(breaches, fmt.Sprintf("%d units of %s, of %d", n, sku, s.totals[sku]))
		}
	}
	return breaches
}

func noBuyerOverLimit(_ *storm, live []visit) (breaches []string) {
	units := map[[2]string]int{}
	for _, v := range live {
		for _, l := range v.lines {
			who := [2]string{v.buyer, l.SKU}
			if units[who] += l.Quantity; l.SKU != plentifulSKU && units[who] > scarcePerBuyer {
				breaches = append(breaches, fmt.Sprintf("%s has %d of %s", v.buyer, units[who], l.SKU))
			}
		}
	}
	return breaches
}

func noHoldTwice(_ *storm, r record) (breaches []string) {
	seen := map[string]bool{}
	for _, v := range r.visits {
		if v.hold == "" || seen[v.hold] {
			breaches = append(breaches, fmt.Sprintf("order %d came under hold %q", v.number, v.hold))
		}
		seen[v.hold] = true
	}
	return breaches
}

func oneOrderPerKey(_ *storm, live []visit) (breaches []string) {
	seen := map[[2]string]bool{}
	for _, v := range live {
		key := [2]string{v.buyer, v.header.Get("Idempotency-Key")}
		if key[1] != "" && seen[key] {
			breaches = append(breaches, fmt.Sprintf("order %d repeats %v", v.number, key))
		}
		seen[key] = true
	}
	return breaches
}

func yesIsTrue(s *storm, _ record) (breaches []string) {
	replies := s.crowd.allReplies()
	visits := s.shop.visits()
	for _, r := range replies {
		if r.outcome() != won && r.outcome() != replayed {
			continue
		}
		var told struct {
			ID json.Number `json:"order_id"` // a string in the receipt for an order that was found later
		}
		_ = json.Unmarshal([]byte(r.body), &told) // no id is a breach too
		if n, _ := strconv.Atoi(told.ID.String()); n >= 1 && n <= len(visits) {
			if v := visits[n-1]; isPlaced(v) && v.body == r.call.body && strings.Contains(r.call.headers, ": "+v.buyer+"\r\n") {
				continue
			}
		}
		breaches = append(breaches, fmt.Sprintf("%q was answered %s", r.call, r.body))
	}
	return breaches
}

// allPaidFor counts a unit as sold only if the shop has been paid for it.
func allPaidFor(s *storm, r record) (breaches []string) {
	live := map[string]visit{}
	for _, v := range r.liveAt(len(r.visits) + 1) {
		live[v.hold] = v
	}
	units := map[string]int{}
	for _, h := range s.gateways[0].holds("sale=launch") {
		v, isLive := live[h.ID]
		switch {
		case h.State == "sold" && r.fates[v.number].state == "paid" && h.OrderID == fmt.Sprint(v.number):
			for _, l := range h.Lines {
				units[l.SKU] += l.Quantity
			}
		case h.State != "released" || isLive:
			breaches = append(breaches, fmt.Sprintf("hold %+v; live at the shop: %v, %+v", h, isLive, r.fates[v.number]))
		}
	}
	shown := s.counts()
	for sku, total := range s.totals {
		if units[sku] != total || shown[sku] != (counts{Total: total, Sold: total}) {
			breaches = append(breaches, fmt.Sprintf("%s: %d paid for of %d, shown as %+v", sku, units[sku], total, shown[sku]))
		}
	}
	return breaches
}

func everyEndOccurs(s *storm, r record) (breaches []string) {
	ends := map[string]int{}
	for _, f := range r.fates {
		ends[f.state]++
	}
	s.t.Logf("%d orders reached the shop: %v", len(r.visits), ends)
	for _, end := range []string{"paid", "cancelled", "expired"} {
		if ends[end] == 0 {
			breaches = append(breaches, "no order was "+end)
		}
	}
	return breaches
}

func auditIsClean(s *storm, _ record) []string {
	if r := run(s.t, s.gateways[0].dir, "audit", "-c", "gateway.yaml"); r.code != 0 {
		return []string{r.stdout, r.stderr}
	}
	return nil
}
