// Package page draws every page that the gateway shows to a shopper, in one layout and in the shopper's language.
//
// A page carries its style and its scripts, so it needs no second request, and no path of the gateway's own.
// Start with Page and Layout.Write; refusal.go is one such page. The texts are in package wording.
package page

import (
	"crypto/sha256"
	"encoding/base64"
)

// Page is what one page says. The layout adds the shop's brand, the style and the link back to the shop.
type Page struct {
	// ID and Data are the id and the data- attributes of the main element, for the page's scripts.
	ID   string
	Data []Value
	Icon Icon
	// Heading and Text are plain text. Their elements have the ids "heading" and "text".
	Heading, Text string
	// Body follows the text, and Head goes into the head element.
	Body, Head Markup
	// Scripts run in order, after the body.
	Scripts []Script
	Policy  Policy
}

// Markup is trusted HTML. Words.Fill makes some from texts that are not.
type Markup string

// Value is a plain text with a name.
type Value struct{ Name, Text string }

// Icon is the picture above the heading, which also sets the page's tone.
type Icon string

// The icons. Shield shows a tick while the main element has data-state="done", and a warning while it has the class "stopped".
const (
	Shield Icon = `<svg class="icon" viewBox="0 0 24 24" aria-hidden="true"><path d="M12 3l7 2.6v5.6c0 4.4-2.8 8-7 9.8-4.2-1.8-7-5.4-7-9.8V5.6z"/>` +
		`<path class="tick" d="M9 12l2.2 2.2L15.2 10"/><path class="alert" d="M12 8v4.5M12 15.5v.01"/></svg>`
	Clock   Icon = `<svg class="icon" viewBox="0 0 24 24" aria-hidden="true"><circle cx="12" cy="12" r="9"/><path d="M12 7v5l3 2"/></svg>`
	Tick    Icon = `<svg class="icon good" viewBox="0 0 24 24" aria-hidden="true"><circle cx="12" cy="12" r="9"/><path d="M8 12.3l2.8 2.8L16 9.5"/></svg>`
	Warning Icon = `<svg class="icon bad" viewBox="0 0 24 24" aria-hidden="true"><circle cx="12" cy="12" r="9"/><path d="M12 7.5v5.5M12 16.5v.01"/></svg>`
	Bag     Icon = `<svg class="icon" viewBox="0 0 24 24" aria-hidden="true"><path d="M5.5 8h13l1 12h-15zM9 11V7a3 3 0 016 0v4"/></svg>`
)

// Script is a script that a page runs, and that its Content-Security-Policy therefore allows.
type Script struct{ element, source string }

// Inline returns a script that is written into the page. It hashes the code, so call it once and keep the result.
func Inline(code string) Script {
	return Script{element: "<script>" + code + "</script>\n", source: hashSource(code)}
}

// Linked returns a script that the gateway serves at path.
func Linked(path string) Script {
	return Script{element: `<script src="` + path + `"></script>` + "\n", source: "'self'"}
}

func hashSource(code string) string {
	sum := sha256.Sum256([]byte(code))
	return "'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
}
