package admin

import (
	"cmp"
	"encoding/csv"
	"net/http"
	"strings"
	"time"
	"unicode"

	"go.uber.org/zap"

	"github.com/stockgate/stockgate/internal/ledger"
)

// sheet describes how to export a paged list as CSV.
type sheet[T any] struct {
	name    string
	columns []string
	read    func(cursor string, limit int) (page []T, next string, err error)
	write   func(*csv.Writer, T)
}

// export follows the pages to the end, one in memory at a time. With a limit it writes
// only one, and a header gives the cursor of the next.
func export[T any](a *api, w http.ResponseWriter, s sheet[T], cursor string, limit int) error {
	whole := limit == 0
	limit = cmp.Or(limit, ledger.MaxPage)
	page, next, err := s.read(cursor, limit)
	if err != nil {
		return err
	}
	w.Header().Set("Content-Type", "text/csv; charset=utf-8")
	w.Header().Set("Content-Disposition", `attachment; filename="`+s.name+`.csv"`)
	if !whole && next != "" {
		w.Header().Set("Stockgate-Next", next)
	}
	out := csv.NewWriter(w)
	writeCells(out, s.columns)
	for {
		_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(writeTimeout)) // each page gets its own time
		for _, v := range page {
			s.write(out, v)
		}
		if out.Flush(); out.Error() != nil || !whole || next == "" {
			return nil
		}
		if page, next, err = s.read(next, limit); err != nil {
			a.Log.Warn("a CSV export failed part of the way through", zap.String("of", s.name), zap.Error(err))
			panic(http.ErrAbortHandler) // breaks the connection, so that part of a file is not mistaken for all of it
		}
	}
}

func writeCells(out *csv.Writer, row []string) {
	for i := range row {
		row[i] = asText(row[i])
	}
	_ = out.Write(row) // the error comes again after Flush
}

// asText puts an apostrophe wherever a spreadsheet could start a formula: at the start of the
// cell, and after a semicolon, at which some locales split it.
func asText(cell string) string {
	pieces := strings.Split(cell, ";")
	for i, piece := range pieces {
		start := strings.TrimLeftFunc(piece, func(r rune) bool { return unicode.IsSpace(r) || r == '"' })
		if strings.IndexAny(start, "=+-@＝＋－＠") == 0 {
			pieces[i] = "'" + piece
		}
	}
	return strings.Join(pieces, ";")
}
