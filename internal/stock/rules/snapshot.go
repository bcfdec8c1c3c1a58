package rules

import "time"

// Need lists what a decision must see. No list has duplicates.
type Need struct {
	// Sales are locked before any item, in this order. Claims for different items of a sale would not otherwise see
	// each other, so a limit across its items needs that.
	Sales []string
	// Items are sorted, which is the order to lock them in.
	Items   []ItemID
	HoldIDs []string
	// Buyers asks for every live hold of each.
	Buyers []string
	// Keys asks for the live hold with each key.
	Keys []BuyerKey
	// OrderIDs asks for the holds that own each.
	OrderIDs []string
}

// BuyerKey is an idempotency key with the buyer whose key it is.
type BuyerKey struct {
	Buyer string
	Key   string
}

// Snapshot answers a Need. It may have more holds than were asked for, and some twice.
type Snapshot struct {
	Now   time.Time
	Items []Item
	Holds []Hold
}

// Changes are what a decision writes, in the order of these fields.
type Changes struct {
	Items    []Item
	Updated  []Update
	Inserted []*Hold
	Journal  []Entry
}

// Update is a changed hold. Its flags spare the database from rewriting indexes that did not change.
type Update struct {
	*Hold
	// KeyChanged is set when the key, or whether the hold is live, is not what it was.
	KeyChanged bool
	// OrderChanged is set when the order id or its ownership is not what it was.
	OrderChanged bool
}
