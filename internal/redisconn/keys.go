package redisconn

import (
	"crypto/sha256"
	"encoding/hex"
	"net/url"
	"strconv"
)

// Every key that the gateway uses is named in this file.
const (
	prefix   = "stockgate:"
	probeKey = prefix + "probe"
)

// ItemKeys names the keys of one item. They share a hash tag, so one script can use them all in a cluster.
type ItemKeys struct{ stem string }

// KeysOfItem escapes the names, so that none can close the hash tag or pass for another item's.
func KeysOfItem(sale, sku string) ItemKeys {
	return ItemKeys{prefix + "{" + url.QueryEscape(sale) + ":" + url.QueryEscape(sku) + "}:"}
}

// KeysOfShard gives each shard a hash tag of its own. The tag has the number of shards in it,
// so gateways that split an item differently never read each other's counters.
func KeysOfShard(sale, sku string, index, of int) ItemKeys {
	return ItemKeys{prefix + "{" + url.QueryEscape(sale) + ":" + url.QueryEscape(sku) + ":" + strconv.Itoa(index) + "/" + strconv.Itoa(of) + "}:"}
}

// OwnerKey holds the id of the ledger that sells a sale.
func OwnerKey(sale string) string { return prefix + "{" + url.QueryEscape(sale) + "}:ledger" }

// Counter holds the units on sale.
func (k ItemKeys) Counter() string { return k.stem + "counter" }

// Mark holds the units that a buyer has just taken.
func (k ItemKeys) Mark(buyer string) string { return k.stem + "mark:" + url.QueryEscape(buyer) }

// BucketTags is how many hash tags the buckets of shared limits are spread over: enough to use
// several nodes of a cluster, and few enough that calls still share a batch.
const BucketTags = 16

// KeyOfBucket names a shared limit's bucket by a digest, so no client's text reaches Redis.
// Keys with the same tag may go in one call.
func KeyOfBucket(digest [sha256.Size]byte) (key string, tag int) {
	tag = int(digest[0]) % BucketTags
	return prefix + "{limit-" + strconv.Itoa(tag) + "}:" + hex.EncodeToString(digest[1:21]), tag
}

// KeyOfLease names a one_at_a_time lease by a digest, so no client's text reaches Redis.
func KeyOfLease(digest [sha256.Size]byte) string {
	return prefix + "lease:" + hex.EncodeToString(digest[:20])
}

// KeyOfSpent names what has been spent of a captcha's token or solution.
func KeyOfSpent(id [16]byte) string { return prefix + "captcha:" + hex.EncodeToString(id[:]) }

// KeyOfRemembered names the rows that were kept from a reply. The id is a digest, so no client's text reaches Redis.
func KeyOfRemembered(id string) string { return prefix + "rows:" + id }
