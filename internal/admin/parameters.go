package admin

import (
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/stockgate/stockgate/internal/ledger"
	"github.com/stockgate/stockgate/internal/stock/rules"
)

// pasted is the parameter of a search. A copied cell or line may bring a tab or a line break with it.
const pasted = "text"

// parameters is strict because a filter that is silently ignored would select too much.
func parameters(r *http.Request, known ...string) (url.Values, error) {
	params, err := url.ParseQuery(r.URL.RawQuery)
	if err != nil {
		return nil, problemf(http.StatusBadRequest, "the query cannot be read (%v); percent-encode its values", err)
	}
	for i, text := range params[pasted] {
		params[pasted][i] = strings.Trim(text, "\t\r\n")
	}
	for _, name := range slices.Sorted(maps.Keys(params)) {
		switch values := params[name]; {
		case !slices.Contains(known, name):
			return nil, problemf(http.StatusBadRequest, "there is no parameter %q; use %s", name, strings.Join(known, ", "))
		case len(values) > 1:
			return nil, problemf(http.StatusBadRequest, "%s is given %d times; give it once", name, len(values))
		case !rules.Storable(values[0]):
			return nil, unstorable(name)
		}
	}
	return params, nil
}

// pageLimit is 0 if none is given.
func pageLimit(params url.Values) (int, error) {
	text := params.Get("limit")
	if text == "" {
		return 0, nil
	}
	limit, err := strconv.Atoi(text)
	if err != nil || limit < 1 || limit > ledger.MaxPage {
		return 0, problemf(http.StatusBadRequest, "limit is %q; use a whole number from 1 to %d, and cursor for more", text, ledger.MaxPage)
	}
	return limit, nil
}

func unstorable(what string) error {
	return problemf(http.StatusBadRequest, "%s cannot be in the ledger; use at most %d bytes of UTF-8 with no control characters", what, rules.MaxText)
}
