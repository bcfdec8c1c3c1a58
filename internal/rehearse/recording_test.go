package rehearse

import (
	"encoding/base64"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"regexp"
	"strings"
	"testing"
	"time"
)

// browser is a way to save a HAR file.
type browser string

const (
	chrome browser = "Chrome"
	// sanitized is Chrome's usual HAR: no cookies, no Authorization, and no bodies of earlier pages.
	sanitized browser = "Chrome, sanitized"
	firefox   browser = "Firefox"
	safari    browser = "Safari"
)

type object = map[string]any

// recorder buys from a shop of its own, and writes what it did as a browser would.
type recorder struct {
	browser browser
	shop    *shop
	header  http.Header
	entries []object
	// secrets must never be printed or saved.
	secrets []string
}

func newRecorder(b browser) *recorder {
	return &recorder{browser: b, shop: newShop(), header: http.Header{"User-Agent": {string(b)}}}
}

func (r *recorder) pairs(header http.Header) (pairs []object) {
	for name, values := range header {
		if r.browser != sanitized || !strings.Contains("Cookie Set-Cookie Authorization", name) {
			pairs = append(pairs, object{"name": strings.ToLower(name), "value": strings.Join(values, "\n")})
		}
	}
	return pairs
}

func (r *recorder) send(kind, method, address, contentType, body string) string {
	request := httptest.NewRequest(method, address, strings.NewReader(body))
	request.Header = r.header.Clone()
	request.Header.Set("Accept", map[string]string{"document": "text/html,application/xhtml+xml", "xhr": "*/*", "image": "image/*"}[kind])
	if body != "" {
		request.Header.Set("Content-Type", contentType)
	}
	answer := httptest.NewRecorder()
	r.shop.ServeHTTP(answer, request)
	for _, cookie := range (&http.Response{Header: answer.Header()}).Cookies() {
		r.header.Set("Cookie", "sid="+cookie.Value)
		r.secrets = append(r.secrets, cookie.Value)
	}
	text, _ := io.ReadAll(answer.Body)
	content, posted := object{"size": len(text), "text": string(text)}, object{"mimeType": contentType, "text": body}
	response := object{"status": answer.Code, "headers": r.pairs(answer.Header()), "content": content}
	entry := object{
		"startedDateTime": time.Now().Format(time.RFC3339Nano), "response": response,
		"request": object{"method": method, "url": address, "headers": r.pairs(request.Header), "postData": posted},
	}
	switch r.browser {
	case chrome, sanitized:
		entry["_resourceType"] = kind
		if r.browser == sanitized && kind == "document" {
			delete(content, "text")
		}
	case firefox:
		content["text"], content["encoding"] = base64.StdEncoding.EncodeToString(text), "base64"
		if kind == "document" && body != "" {
			posted["text"] = "Content-Type: " + contentType + "\r\nContent-Length: 1\r\n\r\n" + body
		}
	}
	r.entries = append(r.entries, entry)
	if to := answer.Header().Get("Location"); to != "" {
		page := r.send(kind, http.MethodGet, to, "", "")
		if r.browser == safari { // it saves the body with the last request, and gives a redirect the time since it began
			r.entries[len(r.entries)-1]["request"].(object)["postData"] = object{"mimeType": "", "text": body}
			delete(entry["request"].(object), "postData")
			entry["startedDateTime"] = "1970-01-01T00:00:12.000Z"
		}
		return page
	}
	return string(text)
}

func (r *recorder) secretIn(text, pattern string) string {
	secret := regexp.MustCompile(pattern).FindStringSubmatch(text)[1]
	r.secrets = append(r.secrets, secret)
	return secret
}

func (r *recorder) har(t *testing.T) string {
	t.Helper()
	creator := map[browser]string{chrome: "WebInspector", sanitized: "WebInspector", firefox: "Firefox", safari: "WebKit Web Inspector"}[r.browser]
	text, err := json.Marshal(object{"log": object{"creator": object{"name": creator}, "entries": r.entries}})
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

const formType = "application/x-www-form-urlencoded"

func recordForms(b browser) *recorder {
	r := newRecorder(b)
	r.secrets = []string{shopPassword, url.QueryEscape(shopPassword), "4111111111111111"}
	csrf := r.secretIn(r.send("document", "GET", "http://shop.example/product", "", ""), `"csrf" value="(\w+)`)
	r.send("image", "GET", "http://shop.example/kettle.png", "", "")
	r.send("xhr", "POST", "http://analytics.example/collect", formType, "page=product")
	form := url.Values{"csrf": {csrf}, "product_id": {"1001"}, "email": {"me@shop.example"}, "password": {shopPassword}}
	nonce := r.secretIn(r.send("document", "POST", "http://shop.example/cart/add", formType, form.Encode()), `"nonce":"(\w+)`)
	r.send("xhr", "POST", "http://shop.example/index.php?route=payment/cod.confirm", formType, "card_number=4111111111111111&nonce="+nonce)
	r.send("document", "GET", "http://shop.example/thanks", "", "")
	return r
}

func recordGraphQL(b browser) *recorder {
	r := newRecorder(b)
	r.secrets = []string{"pw-me@shop.example"}
	call := func(body string) string {
		return r.send("xhr", "POST", "https://shop.example/graphql", "application/json", body)
	}
	login := call(`{"query":"mutation($email: String!, $password: String!) { login(email: $email, password: $password) { token } }",` +
		`"variables":{"email":"me@shop.example","password":"pw-me@shop.example"}}`)
	r.header.Set("Authorization", "Bearer "+r.secretIn(login, `"token":"(\w+)`))
	call(`{"query":"mutation { addItem(id: 1001) { id } }"}`)
	call(`{"query":"mutation Buy { pay(method: \"cod\") { id } }"}`)
	return r
}
