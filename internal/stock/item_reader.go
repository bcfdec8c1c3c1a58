package stock

import (
	"context"
	"slices"
	"time"

	"github.com/stockgate/stockgate/internal/stock/rules"
)

// These bound what one sync reads of the journal: entries of one item, entries in all, and items. What is left over
// delays only the knowledge of who holds an item, and not its counts.
const (
	journalPage    = 5000
	entriesPerSync = 20_000
	journalsAtOnce = 5000
)

// itemReader brings the item caches up to date in at most four round trips, however many items have changed: the
// ledger's time, the sums of pages, the rows of pages, and the journals of items. Only a ledger that is too slow for
// that gets more and smaller calls.
type itemReader struct {
	ledger   Ledger
	clock    *ledgerClock
	restore  *restoreCheck
	syncSoon wakeup

	sums, rows, journals portion
}

// update is a row on its way to a cache. It waits for its journal entries, so that no cache is sold out before it
// knows its holders.
type update struct {
	cache       *ItemCache
	row, before rules.Item
}

func rangesOf(pages []*itemPage) []ItemRange {
	ranges := make([]ItemRange, len(pages))
	for i, p := range pages {
		ranges[i] = p.ItemRange
	}
	return ranges
}

// read reads the file's pages that are due. Only the sync may call it.
func (r *itemReader) read(ctx context.Context, file *fileSales) error {
	if err := r.readClock(ctx); err != nil {
		return err
	}
	began, now, sales := time.Now(), r.clock.now(), file.inForce()
	pages, toSum := file.schedule.due(began, func(sale int) bool { return sales[sale].Over(now) })
	sums, err := ask(ctx, &r.sums, r.ledger.SumItems, rangesOf(toSum))
	if err != nil {
		return err
	}
	for i, p := range toSum {
		if sums[i] == p.sums {
			p.checked = began
		} else {
			pages = append(pages, p)
		}
	}
	for _, p := range pages {
		p.current = false // until the read has succeeded
	}
	return r.readPages(ctx, file, pages, began)
}

func (r *itemReader) readClock(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, ledgerTimeout)
	defer cancel()
	asked := time.Now()
	_, now, err := r.ledger.Items(ctx, nil)
	if err == nil {
		r.clock.correct(asked, now)
	}
	return err
}

// readPages reads the rows of some pages. It then reads their journals, and goes on with those that earlier syncs left.
func (r *itemReader) readPages(ctx context.Context, file *fileSales, pages []*itemPage, began time.Time) error {
	known := make([][]rules.Item, len(pages))
	for i, p := range pages {
		known[i] = rowsOf(p.caches)
	}
	rows, err := ask(ctx, &r.rows, r.ledger.ItemsIn, rangesOf(pages))
	if err != nil {
		return err
	}
	// Live pages go first, so that the long journal of an ended sale does not delay them when a gateway starts.
	var live, resting []update
	add := func(p *itemPage, updates []update) {
		if p.live(began) {
			live = append(live, updates...)
		} else {
			resting = append(resting, updates...)
		}
	}
	changed := make([]bool, len(pages))
	for i, p := range pages {
		updates := r.compare(p.caches, known[i], rows[i])
		changed[i] = slices.ContainsFunc(updates, func(u update) bool { return u.before.Seq > 0 && u.row.Seq > u.before.Seq })
		add(p, updates)
	}
	var catchingUp []*itemPage
	for _, p := range file.schedule.pages {
		if p.behind && p.current && len(live) < journalsAtOnce && (p.live(began) || len(resting) < journalsAtOnce) {
			cached := rowsOf(p.caches)
			add(p, r.compare(p.caches, cached, slices.DeleteFunc(slices.Clone(cached), func(row rules.Item) bool { return row.Seq == 0 })))
			catchingUp = append(catchingUp, p)
		}
	}
	if err := r.apply(ctx, append(live, resting...)); err != nil {
		return err
	}
	for i, p := range pages {
		p.current, p.checked, p.sums = true, began, SumsOf(rows[i])
		if changed[i] {
			p.activate(began)
		}
	}
	for _, p := range append(pages, catchingUp...) {
		p.summarize()
	}
	return nil
}

// readItem brings one cache up to date. Anybody may call it.
func (r *itemReader) readItem(ctx context.Context, cache *ItemCache) error {
	caches := []*ItemCache{cache}
	known := rowsOf(caches)
	rows, err := ask(ctx, &r.rows, r.ledger.ItemsIn, []ItemRange{{cache.id.Sale, cache.id.SKU, cache.id.SKU}})
	if err != nil {
		return err
	}
	return r.apply(ctx, r.compare(caches, known, rows[0]))
}

func rowsOf(caches []*ItemCache) []rules.Item {
	rows := make([]rules.Item, len(caches))
	for i, cache := range caches {
		rows[i] = cache.row()
	}
	return rows
}

// compare returns the updates that the caches need, and suspends a sale whose rows have gone back. Known has each cache's
// row from before the read. Rows are in the order of their SKUs, and may include items that are not in the file.
func (r *itemReader) compare(caches []*ItemCache, known, rows []rules.Item) (updates []update) {
	for i, cache := range caches {
		for len(rows) > 0 && rows[0].ID.SKU < cache.id.SKU {
			rows = rows[1:]
		}
		var row rules.Item // stays empty if a backup is older than the item
		if len(rows) > 0 && rows[0].ID == cache.id {
			row = rows[0]
		}
		cache.dropOldRefusals()
		switch tail, _ := cache.lastEntry(); {
		case known[i].Seq > 0 && isOlder(row, known[i]):
			r.restore.suspend(row, known[i])
		case row.Seq > min(tail, known[i].Seq):
			updates = append(updates, update{cache, row, known[i]})
		}
	}
	return updates
}

// apply gives each cache its row, with as many of the entries that led to it as one sync may read.
func (r *itemReader) apply(ctx context.Context, updates []update) error {
	var (
		spans   []JournalSpan
		waiting []update
		lasts   []entryID
	)
	left := int64(entriesPerSync)
	for _, u := range updates {
		tail, last := u.cache.lastEntry()
		n := min(u.row.Seq-tail, journalPage, left)
		if len(spans) == journalsAtOnce {
			n = 0
		}
		if tail+n < u.row.Seq {
			r.syncSoon.signal()
		}
		if n <= 0 {
			u.cache.learn(u.row, nil)
			continue
		}
		// The last entry is read again: after a restore, other gateways may have given its number to another change.
		spans = append(spans, JournalSpan{Item: u.cache.id, First: tail, Last: tail + n})
		waiting, lasts, left = append(waiting, u), append(lasts, last), left-n
	}
	journals, err := ask(ctx, &r.journals, r.ledger.Journals, spans)
	if err != nil {
		return err
	}
	for i, u := range waiting {
		entries := journals[i]
		if spans[i].First > 0 && (len(entries) == 0 || idOfEntry(&entries[0]) != lasts[i]) {
			r.restore.suspend(u.row, u.before)
			continue
		}
		r.restore.dispatched.note(entries)
		u.cache.learn(u.row, entries)
	}
	return nil
}
