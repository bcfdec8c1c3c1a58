package queue

import (
	"crypto/aes"
	"crypto/cipher"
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

// aead puts a random nonce before what it seals.
func aead(key keyring.Key) cipher.AEAD {
	block, _ := aes.NewCipher(key) // a key always has 32 bytes
	gcm, _ := cipher.NewGCMWithRandomNonce(block)
	return gcm
}

func seal(key keyring.Key, holdID string, maxAge time.Duration, packed []byte) []byte {
	label := binary.BigEndian.AppendUint64([]byte{format}, uint64(maxAge)) //nolint:gosec // it is positive
	bound := append([]byte(holdID), label...)
	return aead(key).Seal(label, nil, packed, bound)
}

func unseal(keys []keyring.Key, h *rules.Hold) ([]byte, error) {
	if len(h.Request) < labelSize {
		return nil, errUnreadable
	}
	bound := append([]byte(h.ID), h.Request[:labelSize]...)
	for _, key := range keys {
		if packed, err := aead(key).Open(nil, nil, h.Request[labelSize:], bound); err == nil {
			return packed, nil
		}
	}
	return nil, errUnreadable
}

// labelledAge is zero for a request that has no label.
func labelledAge(h *rules.Hold) time.Duration {
	if len(h.Request) < labelSize || h.Request[0] != format {
		return 0
	}
	return time.Duration(binary.BigEndian.Uint64(h.Request[1:labelSize])) //nolint:gosec // a damaged one is released early or late
}
