package challenge

import (
	"crypto/hmac"
	"encoding/base64"
	"encoding/binary"
	"errors"
	"time"

	"github.com/stockgate/stockgate/internal/keyring"
)

// A token is base64url of four fields of fixed size: id, expiry in Unix milliseconds, binding, signature.
// The bound value enters only through the binding, so a forgery is refused before anybody looks that value up.
const (
	expiryAt    = len(id{})
	bindingAt   = expiryAt + 8
	signatureAt = bindingAt + 16
	tokenSize   = signatureAt + 20
)

// errBadToken means forged, damaged, expired or another captcha's.
var errBadToken = errors.New("not a live token of this captcha")

// Token is one that this captcha signed, and that has not expired.
type Token struct {
	raw [tokenSize]byte
	key keyring.Key
}

func mint(key keyring.Key, id id, expires time.Time, bound []byte) string {
	raw := binary.BigEndian.AppendUint64(id[:], uint64(expires.UnixMilli())) //nolint:gosec // after 1970
	raw = append(raw, binding(key, id, bound)...)
	return base64.RawURLEncoding.EncodeToString(append(raw, signature(key, raw)...))
}

// binding has the id in it, so that two tokens do not show whether they are one buyer's.
func binding(key keyring.Key, id id, bound []byte) []byte {
	return key.Sign("binding", string(id[:]), string(bound))[:signatureAt-bindingAt]
}

func signature(key keyring.Key, fields []byte) []byte {
	return key.Sign("token", string(fields))[:tokenSize-signatureAt]
}

// Open checks a token from memory alone. It does not say whether the token is spent.
func (c *Captcha) Open(text []byte) (t Token, err error) {
	keys, err := c.keys.All()
	if err != nil {
		return t, err
	}
	if len(text) != base64.RawURLEncoding.EncodedLen(tokenSize) {
		return t, errBadToken
	}
	if n, err := base64.RawURLEncoding.Decode(t.raw[:], text); err != nil || n != tokenSize || !c.now().Before(t.expires()) {
		return Token{}, errBadToken
	}
	for _, t.key = range keys {
		if hmac.Equal(t.raw[signatureAt:], signature(t.key, t.raw[:signatureAt])) {
			return t, nil
		}
	}
	return Token{}, errBadToken
}

// IsBoundTo takes nil for a captcha without bind.
func (t *Token) IsBoundTo(value []byte) bool {
	return hmac.Equal(t.raw[bindingAt:signatureAt], binding(t.key, t.id(), value))
}

func (t *Token) id() id { return id(t.raw[:expiryAt]) }

func (t *Token) expires() time.Time {
	return time.UnixMilli(int64(binary.BigEndian.Uint64(t.raw[expiryAt:]))) //nolint:gosec // a forged one fails its signature
}
