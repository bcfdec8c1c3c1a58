package request

import (
	"encoding/json"
	"math/rand/v2"
	"mime/multipart"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stockgate/stockgate/internal/request/strict"
)

// These tests check that Go's own parsers read the same order from every request that we accept.

// A comparison reports whether we accepted the input.
type comparison func(t *testing.T, input string) (accepted bool)

// ourLine reads an order whose quantity has a default, since a quantity that we overlook would then cause no error.
func ourLine(t testing.TB, kind string) func(wire string) (Line, bool) {
	order := newOrder(t, "", kind+":sku", `{from: "`+kind+`:qty", default: 1}`)
	return func(wire string) (Line, bool) {
		r, err := tryParse(wire)
		if err != nil {
			return Line{}, false
		}
		lines, refused := order.Lines(r)
		if refused.IsSet() || lines[0].Fault.IsSet() {
			return Line{}, false
		}
		return lines[0], true
	}
}

func compareValues(t *testing.T, input string, ours Line, theirs url.Values) {
	t.Helper()
	quantity := strconv.Itoa(ours.Quantity)
	left := len(theirs["qty"]) == 0 || slices.Equal(theirs["qty"], []string{""})
	if !slices.Equal(theirs["sku"], []string{string(ours.SKU)}) || !slices.Equal(theirs["qty"], []string{quantity}) && (!left || quantity != "1") {
		t.Errorf("%q: we read %s of %q, and Go reads %q", input, quantity, ours.SKU, theirs)
	}
}

func compareJSON(t testing.TB) comparison {
	ours := ourLine(t, "json")
	return func(t *testing.T, body string) bool {
		const shallow = 128 // a shorter text cannot be nested too deeply
		if valid := json.Valid([]byte(body)); new(strict.JSON).Parse([]byte(body)) != valid && (!valid || len(body) < shallow) {
			t.Errorf("%q: encoding/json says valid is %v", body, valid)
		}
		line, ok := ours(post("/", body, asJSON))
		if !ok {
			return false
		}
		var theirs struct{ SKU, Qty json.RawMessage }
		if err := json.Unmarshal([]byte(body), &theirs); err != nil {
			t.Fatalf("%q: %v", body, err)
		}
		text := func(raw json.RawMessage) []string {
			var s string
			if json.Unmarshal(raw, &s) != nil {
				s = string(raw)
			}
			return []string{s}
		}
		compareValues(t, body, line, url.Values{"sku": text(theirs.SKU), "qty": text(theirs.Qty)})
		return true
	}
}

// compareForm takes a query and a form, with a bar between them.
func compareForm(t testing.TB) comparison {
	readers := []func(string) (Line, bool){ourLine(t, "query"), ourLine(t, "form")}
	return func(t *testing.T, input string) (accepted bool) {
		query, body, _ := strings.Cut(input, "|")
		if strings.ContainsAny(query, " \r\n") {
			return false // that would be another request
		}
		inQuery, _ := url.ParseQuery(query) // like a shop, go on with the fields that were good
		inBody, _ := url.ParseQuery(body)
		for _, ours := range readers {
			line, ok := ours(post("/?"+query, body, asForm))
			if !ok {
				continue
			}
			accepted = true
			for _, merge := range [][]url.Values{{inQuery, inBody}, {inBody, inQuery}} {
				merged := url.Values{}
				for _, values := range merge {
					for name, value := range values {
						merged[name] = value
					}
				}
				compareValues(t, input, line, merged)
			}
		}
		return accepted
	}
}

func compareMultipart(t testing.TB) comparison {
	ours := ourLine(t, "form")
	return func(t *testing.T, body string) bool {
		line, ok := ours(post("/", body, asMultipart))
		if !ok {
			return false
		}
		// A body that Go cannot read at all places no order.
		if form, err := multipart.NewReader(strings.NewReader(body), "B").ReadForm(4 << 20); err == nil {
			compareValues(t, body, line, form.Value)
		}
		return true
	}
}

// grammar makes nearly valid orders: it inserts troublesome pieces into good ones, and removes bytes.
type grammar struct {
	compare       func(testing.TB) comparison
	seeds, pieces []string
}

func jsonGrammar() grammar {
	return grammar{compareJSON,
		[]string{`{"sku":"a","qty":2}`, `{"sku":1001}`, `{"a":[1.5e3,{"qty":3},null],"sku":"\u00e9\ud83d\ude00","b":true}`},
		[]string{`"qty":9,`, `,"QTY":9`, `,"q\u0074y":"9"`, `,"ſku":7`, `,"s\u212Au":7`, `,"sku":null`, `\`, `\u`, `\ud800`, `"`, `{`, `}`, `[`, `]`, `,`, `:`, ` `, "\f", "0", "-", ".", "e", "\xff"},
	}
}

func formGrammar() grammar {
	return grammar{compareForm,
		[]string{"sku=a&qty=2|", "|sku=a+b&x=1", "sku=1001|sku=1001&x=y", "x=1|qty=3&sku=%41"},
		[]string{"&qty=9", "qty=9&", ";qty=9", "&%71ty=9", "&sku=7", "&sku", "%", "%2", "%26", "+", ";", "&", "=", "#", "?", "0"},
	}
}

func multipartGrammar() grammar {
	return grammar{compareMultipart,
		[]string{
			multipartOf(part("sku", "a=42"), part("qty", "2")), multipartOf(part("sku", "1001"), part("x", "9")),
			multipartOf(part("sku", "a"), "Content-Disposition: form-data; name=x; filename=\"f\"\r\n\r\n9"),
		},
		[]string{
			"\r\n--B\r\n" + part("qty", "9"), "\n--B\n" + part("qty", "9"), "\r\n--B \r\n" + part("qty", "9"), "--B", "--", crlf, "\n", " ", `"`, `\`, "0",
			"\r\nContent-Transfer-Encoding: quoted-printable", "; name*=utf-8''qty", "; name*0=qty", `; name="qty"`, `; filename=""`,
		},
	}
}

func TestGoReadsTheSameOrderOrWeRefuse(t *testing.T) {
	for name, g := range map[string]grammar{"json": jsonGrammar(), "form": formGrammar(), "multipart": multipartGrammar()} {
		t.Run(name, func(t *testing.T) {
			const rounds = 4000
			random, compare, accepted := rand.New(rand.NewPCG(1, 2)), g.compare(t), 0
			for range rounds {
				input := g.seeds[random.IntN(len(g.seeds))]
				for range 1 + random.IntN(2) {
					i := random.IntN(len(input) + 1)
					if random.IntN(5) == 0 {
						input = input[:i] + input[min(i+1, len(input)):]
					} else {
						input = input[:i] + g.pieces[random.IntN(len(g.pieces))] + input[i:]
					}
				}
				if compare(t, input) {
					accepted++
				}
			}
			if accepted < rounds/50 {
				t.Errorf("only %d of %d inputs were accepted, so little was compared", accepted, rounds)
			}
		})
	}
}

func (g grammar) fuzz(f *testing.F) {
	for _, seed := range g.seeds {
		f.Add(seed)
		for _, piece := range g.pieces {
			f.Add(seed[:len(seed)-1] + piece + seed[len(seed)-1:])
		}
	}
	compare := g.compare(f)
	f.Fuzz(func(t *testing.T, input string) { compare(t, input) })
}

func FuzzJSON(f *testing.F)      { jsonGrammar().fuzz(f) }
func FuzzForm(f *testing.F)      { formGrammar().fuzz(f) }
func FuzzMultipart(f *testing.F) { multipartGrammar().fuzz(f) }

// FuzzSearch checks that the lenient search finds every field that Go's parser does.
func FuzzSearch(f *testing.F) {
	g := multipartGrammar()
	for _, piece := range g.pieces {
		f.Add(strings.Replace(g.seeds[0], `"qty"`, `"qty"`+piece, 1))
	}
	has := NewHas(sources(f, "form:qty"))
	f.Fuzz(func(t *testing.T, body string) {
		_, _ = has.Match(parse(t, post("/", body, asJSON)))
		matches, _ := has.Match(parse(t, post("/", body, asMultipart)))
		form, err := multipart.NewReader(strings.NewReader(body), "B").ReadForm(4 << 20)
		if err == nil && len(form.Value["qty"]) > 0 && !matches {
			t.Errorf("%q hides a field that Go reads", body)
		}
	})
}
