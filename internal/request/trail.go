package request

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/stockgate/stockgate/internal/metrics"
	"github.com/stockgate/stockgate/internal/refusal"
	"github.com/stockgate/stockgate/internal/report/tally"
)

// Trail is what the filters record about a request, for the metrics and the log.
type Trail struct {
	// SendsID means that the shop is told the request's ID.
	SendsID bool
	// Stage is the last step of the order funnel that the request reached.
	Stage metrics.Stage
	// Hold is the id of the hold that the request took, or whose order it repeats.
	Hold     string
	Replayed bool
	// HeldBefore means that the request pays for an order that had the hold already.
	HeldBefore bool
	// Queued means that the answer is a ticket.
	Queued bool
	// Shown is the reason for which a filter has answered with a page of its own, in place of a refusal.
	Shown refusal.Reason
	// Asked has the sale items that the request asks for, once a filter has read them.
	Asked []*tally.Item
	// LimitKey is the value that the latest limit counted by, or nil for the address.
	LimitKey []byte
}

// TraceID returns the trace id in a W3C traceparent header, or nil if there is no well-formed one.
func (r *Request) TraceID() []byte {
	const length = len("00-") + 32 + len("-") + 16 + len("-00")
	parent := r.HTTP.Request.Header.Peek("Traceparent")
	if len(parent) < length || parent[2] != '-' || parent[35] != '-' || parent[52] != '-' {
		return nil
	}
	id := parent[3:35]
	if len(bytes.Trim(id, "0123456789abcdef")) > 0 || len(bytes.Trim(id, "0")) == 0 {
		return nil
	}
	return id
}

const (
	idHeader    = "X-Request-Id"
	maxIDLength = 128
)

// ID returns a trusted proxy's X-Request-Id if that is well formed, or else 128 random bits in hex. The ID is made at
// the first call, and needs no escaping in JSON, HTML or a header.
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
