package form

import (
	"bytes"
	"strings"

	"github.com/stockgate/stockgate/internal/request"
)

// markParameter is the gateway's own, as the last parameter of a query. With it, a browser can ask the gateway for
// something at an address of the shop, where the shop's cookies and relative links work. The shop never receives it.
const markParameter = "_stockgate="

// Marked adds a mark to a path, which may have a query. The mark must need no escaping.
func Marked(target, mark string) string {
	if strings.Contains(target, "?") {
		return target + "&" + markParameter + mark
	}
	return target + "?" + markParameter + mark
}

// takeMark moves the mark, if there is one, from the request's target to r.Form.Mark.
func takeMark(r *request.Request) {
	target := r.HTTP.Request.Header.RequestURI()
	query := bytes.IndexByte(target, '?')
	if query < 0 {
		return
	}
	last := max(query, bytes.LastIndexByte(target, '&'))
	if mark, ok := bytes.CutPrefix(target[last+1:], []byte(markParameter)); ok && last > 0 {
		r.Form.Mark = string(mark)
		r.HTTP.Request.SetRequestURI(string(target[:last]))
	}
}
