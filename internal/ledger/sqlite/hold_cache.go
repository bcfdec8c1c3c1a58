package sqlite

import "github.com/stockgate/stockgate/internal/stock/rules"

// recentHolds are the holds that this connection has granted and not changed since, so that settling one need not
// read it back. They are as many as the orders on their way to the shop.
type recentHolds struct {
	byID map[string]rules.Hold
	// version is SQLite's data_version, which changes when any other connection commits.
	version int64
}

// check is told the version under the write lock.
func (r *recentHolds) check(version int64) {
	if version != r.version {
		clear(r.byID)
		r.version = version
	}
}

// note is told each transaction's changes, and whether they are known to be committed.
func (r *recentHolds) note(c rules.Changes, committed bool) {
	if !committed {
		clear(r.byID)
		return
	}
	for _, u := range c.Updated {
		delete(r.byID, u.ID)
	}
	for _, h := range c.Inserted {
		if h.State == rules.Sending {
			r.byID[h.ID] = *h
		}
	}
}
