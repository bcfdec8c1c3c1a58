// Package dashboard is the operators' web page: static files that poll the admin API.
//
// The files hold no data, so they are served without a token, and the page asks for one. Start with main.js.
package dashboard

import (
	"embed"
	"net/http"
	"path"
)

// Index is the name of the page itself.
const Index = "index.html"

//go:embed *.html *.css *.js *.svg panels
var files embed.FS

// inlineScript is the digest of the one script inside index.html. A test says when it must change.
const inlineScript = "sha256-DAQXwWZA8l5twtAVsZvfrJhG5fLpjRZH+XqWpD8oOTQ="

// policy lets the page reach only this listener, and makes the browser refuse to parse any string as HTML.
const policy = "default-src 'none'; script-src 'self' '" + inlineScript + "'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"

// WriteFile answers with one of the dashboard's files. If there is no such file, it writes nothing and reports false.
func WriteFile(w http.ResponseWriter, name string) (found bool) {
	content, err := files.ReadFile(name)
	if err != nil {
		return false
	}
	// On some systems mime.TypeByExtension calls a script text/plain, and the browser then refuses it.
	types := map[string]string{".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
	w.Header().Set("Content-Type", types[path.Ext(name)]+"; charset=utf-8")
	w.Header().Set("Content-Security-Policy", policy)
	w.Header().Set("Referrer-Policy", "no-referrer")
	_, _ = w.Write(content) // fails only when the client has gone
	return true
}
