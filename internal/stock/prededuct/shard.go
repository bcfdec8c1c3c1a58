package prededuct

import (
	"hash/crc32"

	"github.com/stockgate/stockgate/internal/redisconn"
	"github.com/stockgate/stockgate/internal/stock"
	"github.com/stockgate/stockgate/internal/stock/rules"
)

// shard is one of the keys that an item's counter is split over. An item that is not split is shard 0 of 1.
type shard struct {
	item      rules.ItemID
	index, of int
}

// shardOf is the same on every gateway, so that a buyer always meets their own mark.
func shardOf(buyer string, line stock.AskLine) shard {
	if line.Shards <= 1 {
		return shard{line.Item, 0, 1}
	}
	return shard{line.Item, int(crc32.ChecksumIEEE([]byte(buyer))>>1) % line.Shards, line.Shards}
}

func (s shard) keys() redisconn.ItemKeys {
	if s.of == 1 {
		return redisconn.KeysOfItem(s.item.Sale, s.item.SKU)
	}
	return redisconn.KeysOfShard(s.item.Sale, s.item.SKU, s.index, s.of)
}

// part is the shard's share of the units. The shares add up to all of them.
func (s shard) part(units int) int { return (units + s.of - 1 - s.index) / s.of }

// forItem turns a shard's verdict into the item's: when one shard is short, another may have the units.
func (s shard) forItem(verdict byte) byte {
	if s.of > 1 && (verdict == 'n' || verdict == 'f') {
		return '-'
	}
	return verdict
}
