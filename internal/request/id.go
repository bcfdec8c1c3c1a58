package request

import (
	"encoding/binary"
	"encoding/hex"
	"math/rand/v2"
	"slices"
	"strings"
)

const (
	idHeader    = "X-Request-Id"
	maxIDLength = 128
)

// ID names the request: by a trusted proxy's X-Request-Id if that is well formed, or else by 128
// random bits in hex. It is made at the first call, and needs no escaping in JSON, HTML or a header.
func (r *Request) ID() []byte {
	if r.id != nil {
		return r.id
	}
	if len(r.settings.TrustedProxies) > 0 && r.PeerTrusted() {
		if given := r.HTTP.Request.Header.PeekAll(idHeader); len(given) == 1 && isID(given[0]) {
			r.id = r.keep(append(r.scratch, given[0]...))
			return r.id
		}
	}
	// The runtime's generator is per thread and seeded by the system: no lock, and no clash between gateways.
	var bits [16]byte
	for i := 0; i < len(bits); i += 8 {
		binary.LittleEndian.PutUint64(bits[i:], rand.Uint64()) //nolint:gosec // an id is no secret
	}
	r.id = r.keep(hex.AppendEncode(r.scratch, bits[:]))
	return r.id
}

func isID(text []byte) bool {
	return len(text) > 0 && len(text) <= maxIDLength &&
		!slices.ContainsFunc(text, func(c byte) bool { return !isIDByte(c) })
}

func isIDByte(c byte) bool {
	return 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || '0' <= c && c <= '9' || strings.IndexByte("-._~:=", c) >= 0
}
