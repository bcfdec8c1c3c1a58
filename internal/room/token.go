package room

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/binary"
	"hash"
	"math"
	"sync"

	"github.com/stockgate/stockgate/internal/keyring"
)

const (
	signedSize    = 4 * 8
	signatureSize = 16
	// never is when a pass that has placed an order expires.
	never = math.MaxInt64
)

// Token is what a visitor carries: a place in one round, and perhaps its pass.
type Token struct {
	// Round is Round.Opened. The zero Token is no place.
	Round  int64
	Number int64
	// Turn is Pass.Turn, for a visitor who came back after a missed call.
	Turn int64
	// Expires is in milliseconds. It is 0 unless the token is a pass.
	Expires int64
}

// Tokens signs and checks the tokens of one room. It allocates nothing, because every poll uses it.
type Tokens struct {
	keys    *keyring.Keys
	signers sync.Pool
}

// signer keeps a key's HMAC ready, with room for one token.
type signer struct {
	key   *byte
	mac   hash.Hash
	token [signedSize + signatureSize]byte
	sum   [sha256.Size]byte
}

// NewTokens uses keys that are the room's alone, so that no other room accepts its tokens.
func NewTokens(ring *keyring.Ring, room string) *Tokens {
	t := &Tokens{keys: ring.For("room " + room)}
	t.signers.New = func() any { return new(signer) }
	return t
}

// Ready fails until the secret is known.
func (t *Tokens) Ready() error {
	_, err := t.keys.All()
	return err
}

// Append appends the token's text, which needs no escaping. Ready must have succeeded.
func (t *Tokens) Append(dst []byte, token Token) []byte {
	keys, _ := t.keys.All()
	s := t.signers.Get().(*signer)
	defer t.signers.Put(s)
	for i, n := range [...]int64{token.Round, token.Number, token.Turn, token.Expires} {
		binary.BigEndian.PutUint64(s.token[i*8:], uint64(n))
	}
	copy(s.token[signedSize:], s.sign(keys[0]))
	return base64.RawURLEncoding.AppendEncode(dst, s.token[:])
}

// Open returns the zero Token for a text that this room did not sign. Current is false if an earlier secret signed it.
func (t *Tokens) Open(text []byte) (token Token, current bool) {
	if len(text) != base64.RawURLEncoding.EncodedLen(signedSize+signatureSize) {
		return Token{}, false
	}
	s := t.signers.Get().(*signer)
	defer t.signers.Put(s)
	if n, err := base64.RawURLEncoding.Decode(s.token[:], text); err != nil || n != len(s.token) {
		return Token{}, false
	}
	keys, _ := t.keys.All() // there are none until the secret is known
	for i, key := range keys {
		if hmac.Equal(s.sign(key), s.token[signedSize:]) {
			field := func(i int) int64 { return int64(binary.BigEndian.Uint64(s.token[i*8:])) }
			return Token{field(0), field(1), field(2), field(3)}, i == 0
		}
	}
	return Token{}, false
}

func (s *signer) sign(key keyring.Key) []byte {
	if s.key != &key[0] {
		s.key, s.mac = &key[0], hmac.New(sha256.New, key)
	}
	s.mac.Reset()
	s.mac.Write(s.token[:signedSize])
	return s.mac.Sum(s.sum[:0])[:signatureSize]
}
