package stock

import (
	"cmp"
	"slices"
	"sync/atomic"
	"time"

	"github.com/stockgate/stockgate/internal/stock/rules"
)

const (
	// pageSize is the most items in a page.
	pageSize = 250
	// statementCost is what a statement costs the ledger, in rows. It is also the size up to which a page is read
	// without summing it first.
	statementCost = 25
	// A live page is checked after checkDelayPerRow for each row of all live pages, and at the latest after
	// maxCheckDelay. The latter leaves half of the promised 2 seconds to the sync itself.
	checkDelayPerRow, maxCheckDelay = 25 * time.Microsecond, time.Second - minSyncGap
	// rotationRows is how many rows each regular sync reads in turn from all pages.
	rotationRows = 500
	// activeFor is how long a page counts as active after a claim or a change.
	activeFor = 3 * time.Second
	// restAfter is how long a page stays live after its sale has ended and its last hold was settled. It is longer than
	// a commit can take.
	restAfter = 2 * ledgerTimeout
)

// itemPage is some items of one sale, with neighbouring SKUs. The sync works page by page, so that its cost follows what
// changes and not what the file lists:
//
//   - A page in which something has just happened is read.
//   - A live page is summed by the ledger, and read only if the sums have changed.
//   - A page of an ended sale with no held units rests.
//
// A rotation also reads a fixed number of rows from all pages. It finds late changes to ended sales, and a restore that
// happens to leave the sums as they were.
type itemPage struct {
	ItemRange
	// sale is an index into the file's sales.
	sale int
	// offers and caches are in the order of their SKUs.
	offers   []Offer
	caches   []*ItemCache
	hasWaves bool

	// used is set when this gateway claims or changes one of the items.
	used atomic.Bool
	// hasHeld and totalsDiffer describe the items at the last read.
	hasHeld, totalsDiffer atomic.Bool

	// The rest belongs to the sync. current means that memory is known to have had every row that sums describes.
	current bool
	sums    ItemSums
	// behind means that some of the items have journal entries that are still to be read.
	behind                          bool
	checked, activeUntil, liveUntil time.Time
}

// newPages also gives each item's cache its page.
func newPages(index int, sale *Sale, caches *itemCaches) (pages []*itemPage) {
	sorted := slices.SortedFunc(slices.Values(sale.Items), func(a, b Offer) int { return cmp.Compare(a.SKU, b.SKU) })
	for offers := range slices.Chunk(sorted, pageSize) {
		p := &itemPage{ItemRange: ItemRange{sale.Name, offers[0].SKU, offers[len(offers)-1].SKU}, sale: index, offers: offers}
		for _, offer := range offers {
			cache := caches.get(sale.itemID(offer))
			cache.page.Store(p)
			p.caches, p.hasWaves = append(p.caches, cache), p.hasWaves || len(offer.Waves) > 0
		}
		pages = append(pages, p)
	}
	return pages
}

func (p *itemPage) cost() int { return max(len(p.caches), statementCost) }

func (p *itemPage) live(now time.Time) bool   { return now.Before(p.liveUntil) || p.active(now) }
func (p *itemPage) active(now time.Time) bool { return now.Before(p.activeUntil) }

// activate has the page read at the next opportunity.
func (p *itemPage) activate(now time.Time) {
	p.current, p.activeUntil = false, now.Add(activeFor)
}

// summarize takes note of what the caches know after a read.
func (p *itemPage) summarize() {
	var hasHeld, totalsDiffer bool
	p.behind = false
	for i, cache := range p.caches {
		item := cache.row()
		tail, _ := cache.lastEntry()
		hasHeld, p.behind = hasHeld || item.Held > 0, p.behind || tail < item.Seq
		totalsDiffer = totalsDiffer || p.offers[i].differsFrom(item)
	}
	p.hasHeld.Store(hasHeld)
	p.totalsDiffer.Store(totalsDiffer)
}

// differsFrom reports whether the file gives a total that is not the item's.
func (o *Offer) differsFrom(item rules.Item) bool {
	return item.Seq > 0 && !o.LookedUp && item.Total != o.Total
}

// pageSchedule picks the pages of one file for each sync.
type pageSchedule struct {
	pages []*itemPage
	// next is where the rotation goes on.
	next    int
	rotated time.Time
}

// due returns the pages to read and the pages to sum. Over reports whether the sale with an index has ended.
func (s *pageSchedule) due(now time.Time, over func(sale int) bool) (read, sum []*itemPage) {
	liveRows := 0
	for _, p := range s.pages {
		if p.used.Swap(false) {
			p.activate(now)
		}
		if !over(p.sale) || p.hasHeld.Load() {
			p.liveUntil = now.Add(restAfter)
		}
		if p.live(now) {
			liveRows += p.cost()
		}
	}
	s.rotate(now)
	delay := min(time.Duration(liveRows)*checkDelayPerRow, maxCheckDelay)
	for _, p := range s.pages {
		check := p.live(now) && now.Sub(p.checked) >= delay
		switch {
		case !p.current, check && len(p.caches) <= statementCost:
			read = append(read, p)
		case check:
			sum = append(sum, p)
		}
	}
	return read, sum
}

func (s *pageSchedule) rotate(now time.Time) {
	if now.Sub(s.rotated) < syncEvery-minSyncGap {
		return
	}
	s.rotated = now
	for rows, n := 0, 0; rows < rotationRows && n < len(s.pages); n++ {
		p := s.pages[s.next]
		p.current, rows, s.next = false, rows+p.cost(), (s.next+1)%len(s.pages)
	}
}
