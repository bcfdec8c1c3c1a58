package learn

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/stockgate/stockgate/internal/rehearse/exchange"
	"github.com/stockgate/stockgate/internal/rehearse/har"
	"github.com/stockgate/stockgate/internal/rehearse/script"
)

// call is an entry of a HAR file. Each header is "Name: value", and a reply of lost is one that the browser did not save.
type call struct {
	line, header, body string
	status             int
	replyHeader, reply string
}

const lost = "(lost)"

func archive(calls ...call) []byte {
	pairs := func(header string) string {
		name, value, _ := strings.Cut(header, ": ")
		return fmt.Sprintf(`[{"name":%q,"value":%q}]`, name, value)
	}
	var entries []json.RawMessage
	for _, c := range calls {
		method, target, _ := strings.Cut(c.line, " ")
		entries = append(entries, fmt.Appendf(nil,
			`{"request":{"method":%q,"url":%q,"headers":%s,"postData":{"mimeType":%q,"text":%q}},"response":{"status":%d,"headers":%s,"content":{"size":%d,"text":%q}}}`,
			method, "https://shop.example"+target, pairs(c.header), map[bool]string{true: exchange.FormType}[c.body != ""], c.body,
			max(c.status, 200), pairs(c.replyHeader), len(c.reply), strings.TrimPrefix(c.reply, lost)))
	}
	text, _ := json.Marshal(map[string]map[string][]json.RawMessage{"log": {"entries": entries}})
	return text
}

func learned(text []byte) (*script.Script, error) {
	recording, err := har.Read(text)
	if err != nil {
		return nil, err
	}
	return Script(recording, Hints{SKUs: []string{"1001"}, IsOrder: func(_ string, r exchange.Request) bool { return strings.Contains(r.Target, "/order") && r.Writes() }})
}

// token stands for every secret, and must never be saved.
const token = "9f8e7d6c5b4a"

func recordings() map[string]struct {
	calls []call
	want  []string
} {
	return map[string]struct {
		calls []call
		want  []string
	}{
		"a short id is found in JSON": {
			[]call{{line: "POST /carts", reply: `{"cart":{"id":7}}`}, {line: "POST /carts/7/order", body: "sku=1001&quantity=7"}},
			[]string{"json:cart.id", "POST /carts/{{carts}}/order", "sku=1001&quantity=7"},
		},
		"a token is found in a header": {
			[]call{{line: "GET /cart", replyHeader: "Cart-Token: " + token}, {line: "POST /order", header: "Authorization: Bearer " + token}},
			[]string{"header:Cart-Token", "Bearer {{authorization}}"},
		},
		"a token is found in a redirect": {
			[]call{{line: "POST /cart", status: 302, replyHeader: "Location: /pay?key=" + token}, {line: "GET /pay?key=" + token}, {line: "POST /order", body: "key=" + token}},
			[]string{`pattern:[?&]key=`, "key={{key}}"},
		},
		"a cookie is copied into a header": {
			[]call{{line: "GET /", replyHeader: "Set-Cookie: XSRF-TOKEN=" + token}, {line: "POST /order", header: "X-XSRF-TOKEN: " + token}},
			[]string{"cookie:XSRF-TOKEN"},
		},
		"an idempotency key is new for each checkout": {
			[]call{{line: "POST /order", header: "Idempotency-Key: " + token}}, []string{"idempotency_key: [random]"},
		},
		"a guest's choice and phone are no account and no secret": {
			[]call{{line: "POST /order", body: "account=0&user=guest1&telephone=5551234567&password="}}, []string{"account=0&user=guest1&telephone=5551234567&password="},
		},
		"a sign-in has a name and a password": {
			[]call{{line: "POST /login", body: "log=ana&pwd=" + token + "&login=Log+in"}, {line: "POST /order"}}, []string{"log={{username}}&pwd={{password}}&login=Log+in"},
		},
		"a secret is known by the name beside it or above it": {
			[]call{
				{line: "POST /login", body: `[{"name":"password","value":"open sesame"},{"name":"city","value":"Oslo"}]`},
				{line: "POST /order", body: `{"plainPassword":{"first":"let me in","hint":"door"},"card":{"code":"737"},"coupon":{"code":"SALE"}}`},
			},
			[]string{`"value":"{{password}}"`, `"value":"Oslo"`, `"first":"{{password_2}}","hint":"door"`, `"card":{"code":"{{card_code}}"}`, `"code":"SALE"`},
		},
		"a card's code and a password have many names": {
			[]call{{line: "POST /order", body: "payment%5Bcc_cid%5D=731&x_card_code=732&card-csc=733&psw=sesame"}},
			[]string{"={{payment_cc_cid}}&x_card_code={{x_card_code}}&card-csc={{card_csc}}&psw={{password}}"},
		},
		"the order's id and WordPress's nonces are found without their replies": {
			[]call{
				{line: "GET /checkout", reply: lost}, {line: "POST /?wc-ajax=update_order_review", body: "security=" + token},
				{line: "POST /order", header: "X-WP-Nonce: 0" + token, reply: lost}, {line: "GET /received/1005/"},
			},
			[]string{"named:update_order_review_nonce", "createNonceMiddleware", `pattern:/received/(\d+)`, "GET /received/{{received}}/"},
		},
		"the gateway's captcha and ticket are left out": {
			[]call{
				{line: "POST /order", status: 403, replyHeader: "Stockgate-Reason: captcha_required"}, {line: "POST /_stockgate/captcha/human", body: "response=" + token},
				{line: "POST /order", status: 202, replyHeader: "Location: /_stockgate/tickets/" + token},
				{line: "GET /_stockgate/tickets/" + token, reply: `{"state":"sold","reply":{"status":201,"body":{"order_id":7}}}`}, {line: "GET /receipt?order_id=7"},
			},
			[]string{"steps:\n- request: POST /order\n  order: true\n  status: 201\n  find:\n    order_id: json:order_id\n- request: GET /receipt?order_id={{order_id}}\n"},
		},
	}
}

func TestWhatBelongsToTheRecordedVisitorBecomesAPlaceholder(t *testing.T) {
	for name, c := range recordings() {
		t.Run(name, func(t *testing.T) {
			s, err := learned(archive(c.calls...))
			if err != nil {
				t.Fatal(err)
			}
			saved, err := s.YAML()
			if err != nil || strings.Contains(string(saved), token) {
				t.Errorf("%v, or the token is in:\n%s", err, saved)
			}
			for _, want := range c.want {
				if !strings.Contains(string(saved), want) {
					t.Errorf("%s is not in:\n%s", want, saved)
				}
			}
		})
	}
}

func TestARecordingWithoutAnOrderShowsItsWritesWithoutTheirSecrets(t *testing.T) {
	_, err := learned(archive(call{line: "POST /buy/" + token + "?route=pay&pin=1234"}))
	if err == nil || !strings.HasSuffix(err.Error(), "POST /buy/…?route=pay&pin=…") {
		t.Errorf("got %v", err)
	}
}

// Whatever is learned has one order, and only paths.
func FuzzRecording(f *testing.F) {
	for _, c := range recordings() {
		f.Add(archive(c.calls...))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		s, err := learned(text)
		if err != nil {
			return
		}
		if _, err := s.YAML(); err != nil || s.OrderStep() < 0 {
			t.Fatalf("%v, or it has no order", err)
		}
		for _, step := range s.Steps {
			if !strings.HasPrefix(step.Target, "/") {
				t.Fatalf("a step goes to %q", step.Target)
			}
		}
	})
}
