package queue

import (
	"crypto/hmac"
	"encoding/base64"
	"errors"

	"github.com/google/uuid"

	"github.com/stockgate/stockgate/internal/keyring"
)

// A ticket is a hold id and its signature, in base64. Their 36 bytes leave no spare bits, so it has one spelling.
const (
	idSize        = len(uuid.UUID{})
	signatureSize = 20
	ticketLength  = (idSize + signatureSize) / 3 * 4
)

// ErrBadTicket means that no gateway of this fleet issued the ticket.
var ErrBadTicket = errors.New("not a ticket")

// Tickets turns hold ids into tickets and back, with no I/O. A hold id alone does not give its ticket.
type Tickets struct{ keys *keyring.Keys }

// NewTickets follows the ring. Until that is ready, both methods return keyring.ErrNotReady.
func NewTickets(ring *keyring.Ring) *Tickets { return &Tickets{ring.For("ticket")} }

// Issue gives the same ticket each time, for as long as the secret stays.
func (t *Tickets) Issue(holdID string) (string, error) {
	keys, err := t.keys.All()
	if err != nil {
		return "", err
	}
	id, err := uuid.Parse(holdID)
	if err != nil {
		return "", err
	}
	return base64.RawURLEncoding.EncodeToString(append(id[:], sign(keys[0], id)...)), nil
}

// Open gives the ticket's hold id.
func (t *Tickets) Open(ticket string) (holdID string, err error) {
	if len(ticket) != ticketLength {
		return "", ErrBadTicket
	}
	raw, err := base64.RawURLEncoding.DecodeString(ticket)
	if err != nil || len(raw) != idSize+signatureSize {
		return "", ErrBadTicket
	}
	keys, err := t.keys.All()
	id := uuid.UUID(raw[:idSize])
	for _, key := range keys {
		if hmac.Equal(raw[idSize:], sign(key, id)) {
			return id.String(), nil
		}
	}
	if err != nil {
		return "", err
	}
	return "", ErrBadTicket
}

func sign(key keyring.Key, id uuid.UUID) []byte { return key.Sign(string(id[:]))[:signatureSize] }
