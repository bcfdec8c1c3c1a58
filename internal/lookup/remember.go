package lookup

import (
	"cmp"
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"sync/atomic"

	"github.com/stockgate/stockgate/internal/config"
	"github.com/stockgate/stockgate/internal/remembered"
	"github.com/stockgate/stockgate/internal/request"
	"github.com/stockgate/stockgate/internal/shopreply"
)

// maxRemembered bounds the text of one reply's rows.
const maxRemembered = 16 << 10

// lostRows is kept in place of rows that could not be kept.
const lostRows = "lost"

var errReusedKey = errors.New("the shop gave one key to two different sets of rows, so the gateway cannot tell which it will order; " +
	"if buyers can get the same key, set the parameter owner; if what a key names can change, use a lookup that asks the shop")

// rememberedLookup answers with the rows of an earlier reply.
type rememberedLookup struct {
	name   string
	config *config.Lookup
	key    *request.Source
	store  *remembered.Store
	// sawKey and sawNoKey tell a wrong key in the config from a reply that is a no.
	sawKey, sawNoKey atomic.Bool
}

// keptRows is the form in which rows are stored. A nil value is null.
type keptRows struct {
	Fields []string    `json:"fields"`
	Rows   [][]*string `json:"rows"`
}

// Remember returns the function that keeps the rows of the shop's reply to r, for the named lookup. It reads r at once,
// because a body is gone once it has been sent. A failure to keep is logged, and shows when the lookup finds nothing.
func (s *Set) Remember(r *request.Request, name string) (keep func(*shopreply.Reply)) {
	l := s.lookups[name]
	backend, _ := l.backend.(*rememberedLookup)
	// Whether the buyer is signed in is for the shop to say. Without an owner, no order can find the rows.
	value, _, _ := l.sources[config.RememberedOwner].Read(r)
	owner, sender := string(value), senderOf(r)
	return func(reply *shopreply.Reply) {
		if err := backend.keep(owner, sender, reply); err != nil {
			_ = l.failed(fmt.Errorf("a reply was not remembered, so its order will be refused: %w", err))
		}
	}
}

// senderOf is who loses rows after keeping too many: the buyer, or else the address or IPv6 /64.
func senderOf(r *request.Request) string {
	if buyer, refused := r.Buyer(); !refused.IsSet() {
		return "=" + string(buyer)
	}
	address := r.Address().AsSlice()
	return "@" + string(address[:min(8, len(address))])
}

func (l *rememberedLookup) id(owner, key string) remembered.ID {
	return remembered.IDOf(l.name, strconv.Quote(owner)+key)
}

func (l *rememberedLookup) keep(owner, sender string, reply *shopreply.Reply) error {
	if reply.Status() >= http.StatusBadRequest {
		return nil
	}
	if _, err := reply.Body(); err != nil {
		return err
	}
	key, ok := reply.ReadID(l.key)
	if !ok {
		l.sawNoKey.Store(true)
		return nil
	}
	l.sawKey.Store(true)
	text, unfit := encodeRows(&httpRows{reply: reply, path: l.config.Rows}, l.config.Remember.Fields)
	if unfit != nil { // the key may have had other rows before, and its order must not be taken for those
		text = lostRows
	}
	err := cmp.Or(l.store.Keep(l.id(owner, string(key)), sender, text, l.config.Remember.For), unfit)
	if errors.Is(err, remembered.ErrConflict) {
		return errReusedKey
	}
	return err
}

// encodeRows keeps only the named fields, so that the buyer's address and the like are stored nowhere.
func encodeRows(from rows, fields []string) (string, error) {
	kept, count := keptRows{Fields: fields}, 0
	for _, field := range fields {
		n, err := from.count(field)
		if err != nil {
			return "", err
		}
		count = max(count, n)
	}
	for i := range count {
		row := make([]*string, len(fields))
		for j, field := range fields {
			value, err := from.field(i, field)
			if err != nil && !errors.Is(err, errNoField) {
				return "", err
			}
			if value.Valid {
				row[j] = &value.String
			}
		}
		kept.Rows = append(kept.Rows, row)
	}
	text, err := json.Marshal(kept)
	if len(text) > maxRemembered {
		return "", fmt.Errorf("its fields take more than %d KB; list fewer", maxRemembered>>10)
	}
	return string(text), err
}

func (l *rememberedLookup) fetch(ctx context.Context, p Params, _ *request.Request) (rows, error) {
	key := p[config.RememberedKey]
	text, err := l.store.Get(ctx, l.id(p[config.RememberedOwner], key))
	switch {
	case errors.Is(err, remembered.ErrConflict):
		return unknown("found nothing: " + errReusedKey.Error()), nil
	case errors.Is(err, remembered.ErrNotFound) && l.sawNoKey.Load() && !l.sawKey.Load():
		return unknown(fmt.Sprintf("has nothing under this key, and no reply has had a value in %s yet; check remember.key", l.key)), nil
	case errors.Is(err, remembered.ErrNotFound):
		return unknown(fmt.Sprintf("has nothing under this key: it is older than %s or another owner's, or no reply with it has passed the filter remember", l.config.Remember.For)), nil
	case err != nil:
		return nil, fmt.Errorf("this gateway does not have the rows, and %w", err)
	case text == lostRows:
		return unknown("found nothing: the rows of this key's reply could not be kept, and the log of that request's gateway says why"), nil
	}
	var kept keptRows
	if err := json.Unmarshal([]byte(text), &kept); err != nil {
		return nil, fmt.Errorf("the remembered rows are damaged: %w", err)
	}
	t := &table{columns: append(kept.Fields, config.RememberedKey)}
	for _, values := range kept.Rows {
		row := make([]sql.NullString, len(t.columns))
		for i, value := range values[:min(len(values), len(kept.Fields))] {
			if value != nil {
				row[i] = notNull(*value)
			}
		}
		row[len(kept.Fields)] = notNull(key)
		t.rows = append(t.rows, row)
	}
	return t, nil
}
