package queue

import (
	"encoding/binary"
	"errors"
	"time"

	"github.com/stockgate/stockgate/internal/keyring"
	"github.com/stockgate/stockgate/internal/stock/rules"
)

// A stored request is a label, then the request under AES-GCM. The label is the format's number and the max_age
// that the order was queued under, which a gateway needs once the route has gone. It is authenticated with the hold id.
const (
	format    = 1
	labelSize = 1 + 8
)

var errUnreadable = errors.New("no secret of this gateway decrypts it; list the secret that it was queued under in previous_secrets")

func seal(key keyring.Key, holdID string, maxAge time.Duration, packed []byte) []byte {
	label := binary.BigEndian.AppendUint64([]byte{format}, uint64(maxAge)) //nolint:gosec // it is positive
	return append(label, key.Seal(packed, holdID+string(label))...)
}

func unseal(keys []keyring.Key, h *rules.Hold) ([]byte, error) {
	if len(h.Request) < labelSize {
		return nil, errUnreadable
	}
	packed, ok := keyring.Open(keys, h.Request[labelSize:], h.ID+string(h.Request[:labelSize]))
	if !ok {
		return nil, errUnreadable
	}
	return packed, nil
}

// labelledAge is zero for a request that has no label.
func labelledAge(h *rules.Hold) time.Duration {
	if len(h.Request) < labelSize || h.Request[0] != format {
		return 0
	}
	return time.Duration(binary.BigEndian.Uint64(h.Request[1:labelSize])) //nolint:gosec // a damaged one is released early or late
}
