package orders

import (
	"fmt"
	"net/url"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/valyala/fasthttp"
)

// describe says what an unclear reply looked like, for an alarm. The response is nil if no whole reply came.
// A reply may have secrets and the buyer's data anywhere, so no word is copied unless this file lists it.
func describe(response *fasthttp.Response, took, timeout time.Duration) string {
	switch {
	case response == nil && took >= timeout-timeout/20:
		return fmt.Sprintf("no reply within %v", timeout)
	case response == nil:
		return "a reply that was cut off, or was not valid HTTP"
	}
	status := fmt.Sprint("status ", response.StatusCode())
	location, contentType := response.Header.Peek(fasthttp.HeaderLocation), strings.ToLower(string(response.Header.ContentType()))
	switch {
	case len(location) > 0:
		return status + " to " + maskedPath(string(location))
	case response.IsBodyStream():
		return status + " with a body that is too large"
	case len(response.Body()) == 0:
		return status + " with no body"
	}
	for _, format := range []string{"json", "html", "xml"} {
		if strings.Contains(contentType, format) {
			return status + " with " + strings.ToUpper(format)
		}
	}
	return status
}

// maskedPath gives the start of an address's path, with * for every part that is not a usual name of a shop's page.
func maskedPath(address string) string {
	const maxParts = 4
	usual := strings.Fields(`account admin api auth authorize blocked captcha cart challenge checkout complete confirm customer
		denied error failed failure home index log-in login logon maintenance my-account oauth order order-received orders passport
		pay payment session sign-in sign_in signin sso success thank-you thanks user users verify wp-login`)
	u, err := url.Parse(address)
	if err != nil {
		return "*"
	}
	parts := strings.SplitN(strings.Trim(strings.ToLower(u.Path), "/"), "/", maxParts)
	for i, part := range parts {
		name := part
		if extension := path.Ext(part); slices.Contains([]string{".php", ".html", ".htm", ".jsp", ".aspx", ".do"}, extension) {
			name = strings.TrimSuffix(part, extension)
		}
		if part != "" && !slices.Contains(usual, name) {
			parts[i] = "*"
		}
	}
	return "/" + strings.Join(parts, "/")
}
