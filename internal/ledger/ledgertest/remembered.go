package ledgertest

import (
	"testing"
	"time"

	"github.com/stockgate/stockgate/internal/remembered"
)

func rememberedRules() suite {
	return suite{
		"remembered rows last for their time, and an id with two texts has none": func(t *testing.T, db string) {
			l := openSale(t, db, units(1)).ledger
			copyOf := func(id remembered.ID, text string, left time.Duration) remembered.Copy {
				return remembered.Copy{ID: id, Text: text, Left: left}
			}
			has := func(id remembered.ID, want string, wantFound bool) {
				t.Helper()
				if got, found, err := l.Recall(t.Context(), id); got != want || found != wantFound || err != nil {
					t.Errorf("%s is %q, %v, %v; want %q, %v", id, got, found, err, want, wantFound)
				}
			}
			must(t, l.Remember(t.Context(), []remembered.Copy{
				copyOf("same", "手表", time.Minute), copyOf("other", "a", time.Minute), copyOf("expired", "a", -time.Second),
			}, nil))
			has("same", "手表", true)
			has("expired", "", false)

			must(t, l.Remember(t.Context(), []remembered.Copy{
				copyOf("same", "手表", time.Hour), copyOf("other", "A", time.Minute), copyOf("expired", "b", time.Minute), copyOf("new", "c", time.Minute),
			}, nil))
			has("other", "", true)
			has("expired", "b", true)
			has("new", "c", true)

			must(t, l.Remember(t.Context(), nil, []remembered.Copy{copyOf("same", "", time.Minute), copyOf("new", "", time.Minute)}))
			has("new", "", false)
			has("same", "手表", true) // it was given more time
		},
	}
}
