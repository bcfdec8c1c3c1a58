package page

import (
	"cmp"
	"net/url"
	"strings"
)

// Policy is what a page's Content-Security-Policy allows besides the layout and the page's Scripts.
// Each text is a list of sources, such as "'self' https://captcha.example".
type Policy struct {
	Script, Style, Image, Font, Connect, Frame, Worker, FormAction string
	// AnyAncestor lets other sites show the page in a frame.
	AnyAncestor bool
	// AnyForm lets forms go anywhere. Browsers also hold the redirects after a form to FormAction.
	AnyForm bool
}

func (l *Layout) appendPolicy(dst []byte, page *Page) []byte {
	p := &page.Policy
	isOwn := l.config.Template != nil
	if isOwn {
		dst = append(dst, "object-src 'none'"...)
	} else {
		dst = append(dst, "default-src 'none'; base-uri 'none'"...)
	}
	if !p.AnyAncestor {
		dst = append(dst, "; frame-ancestors 'self'"...)
	}
	if isOwn {
		return dst // the shop's own template may load anything
	}
	if !p.AnyForm {
		dst = appendDirective(dst, "form-action", cmp.Or(p.FormAction, "'none'"))
	}
	dst = append(dst, "; script-src"...) // a directive with no source allows nothing
	dst = appendSources(dst, p.Script)
	for _, script := range page.Scripts {
		dst = appendSources(dst, script.source)
	}
	ownStyle := l.styleHash
	if strings.Contains(p.Style, "'unsafe-inline'") {
		ownStyle = "" // browsers ignore 'unsafe-inline' beside a hash
	}
	dst = appendDirective(dst, "style-src", ownStyle, l.brand.Style, p.Style)
	dst = appendDirective(dst, "img-src", "data:", l.brand.Image, p.Image)
	dst = appendDirective(dst, "font-src", l.brand.Font, p.Font)
	dst = appendDirective(dst, "connect-src", p.Connect)
	dst = appendDirective(dst, "frame-src", p.Frame)
	return appendDirective(dst, "worker-src", p.Worker)
}

// appendDirective leaves out a directive with no sources.
func appendDirective(dst []byte, name string, sources ...string) []byte {
	if cmp.Or(sources...) == "" {
		return dst
	}
	return appendSources(append(append(dst, "; "...), name...), sources...)
}

func appendSources(dst []byte, sources ...string) []byte {
	for _, source := range sources {
		if source != "" {
			dst = append(append(dst, ' '), source...)
		}
	}
	return dst
}

// brandPolicy allows the shop's logo, and its stylesheet with whatever that loads.
func brandPolicy(logo, stylesheet string) Policy {
	if stylesheet != "" {
		return Policy{Style: "*", Image: "*", Font: "* data:"}
	}
	if u, err := url.Parse(logo); logo == "" || err != nil || u.Scheme == "data" {
		return Policy{}
	}
	return Policy{Image: "*"} // the logo's URL may redirect
}
