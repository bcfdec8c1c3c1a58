package ledger

import (
	"context"
	"slices"
	"strings"
	"unicode"

	"github.com/stockgate/stockgate/internal/ledger/dialect"
	"github.com/stockgate/stockgate/internal/ledger/schema"
	"github.com/stockgate/stockgate/internal/stock/rules"
)

// MaxCounted is where a search stops counting, so that its cost does not grow with the ledger.
const MaxCounted = 10_000

// HoldSearch looks for holds by what a buyer can tell an operator. A field that is empty selects all.
type HoldSearch struct {
	// Text is a buyer, an order id or a hold id, as somebody pasted it.
	Text  string
	State rules.State
	// Cursor and Limit are as in HoldQuery.
	Cursor string
	Limit  int
}

// FoundHolds is one page of a search, newest first.
type FoundHolds struct {
	HoldPage
	// Count is the holds on all pages, up to MaxCounted.
	Count int `json:"count"`
}

// SearchHolds returns one page of the holds that match.
func (l *Ledger) SearchHolds(ctx context.Context, q HoldSearch) (FoundHolds, error) {
	w := where{sql: "1 = 1"}
	if q.Text != "" {
		// With OR in place of UNION, a database may scan the whole table in the order of its ids.
		texts := arguments(spellings(q.Text))
		having := func(column string) string {
			return "SELECT id FROM stockgate_holds WHERE " + column + " IN (" + dialect.Placeholders(len(texts)) + ")"
		}
		w.sql = "id IN (SELECT id FROM (" + having("id") + " UNION " + having("buyer") + " UNION " + having("order_id") + ") matches)"
		w.args = slices.Concat(texts, texts, texts)
	}
	w.andState(q.State)
	counts, err := collect(ctx, l.db, schema.ScanNumber,
		l.dialect.Bind("SELECT COUNT(*) FROM (SELECT 1 AS one FROM stockgate_holds WHERE "+w.sql+" LIMIT ?) counted"), slices.Concat(w.args, []any{MaxCounted})...)
	if err != nil {
		return FoundHolds{}, err
	}
	w.and("id < ?", q.Cursor)
	page, err := l.pageOfHolds(ctx, w, "id DESC", q.Limit)
	return FoundHolds{page, int(counts[0])}, err
}

// spellings gives the text as it is, and without what a chat, a receipt or a spreadsheet adds to an id.
func spellings(text string) []string {
	isBlank := func(r rune) bool { return unicode.IsSpace(r) || unicode.Is(unicode.Cf, r) }
	joined := strings.Join(strings.FieldsFunc(text, isBlank), "")
	all := []string{text, strings.TrimFunc(text, isBlank), joined, strings.TrimPrefix(joined, "#"), strings.ToLower(joined)}
	slices.Sort(all)
	// An erased buyer is empty, and must not be found by a blank.
	return slices.DeleteFunc(slices.Compact(all), func(s string) bool { return s == "" })
}
