package request

import (
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stockgate/stockgate/internal/config"
)

func newOrder(t testing.TB, lines, sku, quantity string) *Order {
	t.Helper()
	c := &config.Order{SKU: sources(t, sku), Quantity: sources(t, quantity), IdempotencyKey: sources(t, "header:Idempotency-Key")}
	if lines != "" {
		c.Lines = &sources(t, lines)[0].From
	}
	return NewOrder(c)
}

// linesOf writes lines as QUANTITYxSKU.
func linesOf(o *Order, r *Request) string {
	lines, refused := o.Lines(r)
	var words []string
	for _, line := range lines {
		if line.Fault.IsSet() {
			return outcome(nil, line.Fault)
		}
		words = append(words, fmt.Sprintf("%dx%s", line.Quantity, line.SKU))
	}
	return outcome([]byte(strings.Join(words, " ")), refused)
}

func checkOrders(t *testing.T, o *Order, target string, cases map[string]string) {
	t.Helper()
	for body, want := range cases {
		r := parse(t, post(target, body, asJSON))
		for range 2 {
			if got := linesOf(o, r); got != want {
				t.Errorf("%.200s: got %q, want %q", body, got, want)
			}
		}
	}
}

func TestAQuantityIsAWholeNumberFromOne(t *testing.T) {
	cases := map[string]string{
		`{"sku":7,"quantity":2}`: "2x7", `{"sku":"7","quantity":"10"}`: "10x7", `{"sku":7,"quantity":1000000000}`: "1000000000x7",
		`{"sku":7}`: refused,
	}
	for _, bad := range []string{
		`0`, `-1`, `1.5`, `1.0`, `1e3`, `"9x"`, `"01"`, `"+1"`, `" 1"`, `"１"`, `""`, `null`, `true`, `[1]`, `1000000001`,
		`99999999999999999999`, `18446744073709551617`, `1,"quantity":9`, `1,"qu\u0061ntity":9`, `1,"QUANTITY":9`,
	} {
		cases[`{"sku":7,"quantity":`+bad+`}`] = refused
	}
	checkOrders(t, newOrder(t, "", "json:sku", "json:quantity"), "/", cases)
	checkOrders(t, newOrder(t, "", "json:sku", `{from: "json:quantity", default: 1}`), "/", map[string]string{
		`{"sku":7}`: "1x7", `{"sku":7,"Quantity":9}`: refused,
	})
}

func TestASKUIsPlainText(t *testing.T) {
	checkOrders(t, newOrder(t, "", "json:sku", ""), "/", map[string]string{
		`{"sku":"茶"}`: "1x茶", `{}`: refused, `{"sku":"a\n"}`: refused, `{"sku":"a\u007f"}`: refused, `{"sku":"a\udc00"}`: refused,
		`{"sku":"` + strings.Repeat("a", 256) + `"}`:   "1x" + strings.Repeat("a", 256),
		`{"sku":"a` + strings.Repeat(" ", 256) + `b"}`: refused,
	})
}

func TestLines(t *testing.T) {
	const line = `{"item":{"id":7},"n":1}`
	many := func(n int) string { return `{"items":[` + strings.Repeat(line+",", n-1) + line + `]}` }
	order := newOrder(t, "json:items", "line:item.id", "line:n")
	checkOrders(t, order, "/", map[string]string{
		`{"items":[` + line + `,{"n":3,"item":{"id":"\u0061"}},{"n":2,"item":{"id":"\u0062"}}]}`: "1x7 3xa 2xb",
		many(1000): strings.TrimSpace(strings.Repeat("1x7 ", 1000)),
		many(1001): refused, ``: refused, `{}`: refused, `{"items":[]}`: refused, `{"items":{"0":` + line + `}}`: refused,
		`{"items":[` + line + `,null]}`: refused, `{"items":[` + line + `],"Items":[]}`: refused,
		`{"items":[` + line + `,{"item":{"id":7},"n":1,"N":9}]}`: refused,
	})
	checkOrders(t, order, "/?items[0][n]=9", map[string]string{many(1): refused})
	checkOrders(t, newOrder(t, "json:0", "line:0", ""), "/", map[string]string{`[[[7],["8"]]]`: "1x7 1x8"})
}

func TestLinesFromAFormsArray(t *testing.T) {
	const line = "p[0][item][id]=7&p[0][n]=1"
	order := newOrder(t, "form:p", "line:item.id", "line:n")
	for body, want := range map[string]string{
		line + "&price=3&p[0][option][5]=red":             "1x7",
		"p%5B9%5D%5Bn%5D=2&" + line + "&p[9][item][id]=8": "2x8 1x7",
		"p[a1][item][id]=7&p[a1][n]=3":                    "3x7",
		"":                                                refused, "p=7": refused, "p[0]=7": refused, "p[][item][id]=7&p[][n]=1": refused,
		line + "&p[1][n]=1": refused, line + "&p[0][n]=9": refused, line + "&p[0][n]=1": refused, line + "&p[0][N]=9": refused,
		line + "&p[0][n][]=9": refused, line + "&p[0][n]x=9": refused, line + "&+p[0][n]=9": refused, line + "&p[0]=9": refused,
		line + "&p[00][item][id]=8&p[00][n]=9": refused, line + "&p[%200][n]=9": refused, line + "&p[0][n%00]=9": refused,
		line + "&a=1;p[1][item][id]=8": refused, strings.Repeat("a=1&", 1000) + line: refused,
	} {
		if got := linesOf(order, parse(t, post("/", body, asForm))); got != want {
			t.Errorf("%.100s: got %q, want %q", body, got, want)
		}
	}
	if got := linesOf(order, parse(t, post("/?p[1][item][id]=8", line, asForm))); got != refused {
		t.Errorf("with a line in the query: got %q", got)
	}
	checkOrders(t, order, "/", map[string]string{`{"p":[{"item":{"id":7},"n":1}]}`: refused})
}

func TestARepeatedFieldIsNoLineOfASale(t *testing.T) {
	order := newOrder(t, "", "query:sku", "query:n")
	for target, want := range map[string]string{"/?sku=7&n=1&a=1&a=1": "1x7", "/?sku=7&n=1&sku=7": refused, "/?sku=7&n=1&n=1": refused} {
		checkOrders(t, order, target, map[string]string{"": want})
	}
}

func TestKey(t *testing.T) {
	order := newOrder(t, "", "json:sku", "")
	for header, want := range map[string]string{
		"Idempotency-Key: k1": "k1", "Idempotency-Key:": none, "X-A: 1": none, "Idempotency-Key: " + strings.Repeat("k", 256): refused,
	} {
		if got := outcome(order.Key(parse(t, get("/", header)))); got != want {
			t.Errorf("%s: got %q, want %q", header, got, want)
		}
	}
}

// A form that is accepted has the lines that a plain reading of its keys gives.
func FuzzFormLines(f *testing.F) {
	f.Add("p[0][id]=7&p[0][n]=1&p[a][id]=8&p[a][n]=2&p[0][option][1]=x")
	f.Add("p%5B0%5D[id]=7&p[0][n]=1&p[00][n]=2&+p[1][id]=3")
	order, key := newOrder(f, "form:p", "line:id", "line:n"), regexp.MustCompile(`^ *p\[([^]]*)\]`)
	f.Fuzz(func(t *testing.T, body string) {
		r, err := tryParse(post("/", body, asForm))
		if err != nil {
			return
		}
		ours := linesOf(order, r)
		fields, err := url.ParseQuery(body)
		if _, refused := order.Lines(r); refused.IsSet() || err != nil || slices.ContainsFunc(r.lines, func(l Line) bool { return l.Fault.IsSet() }) {
			return
		}
		keys := map[string]bool{}
		for name := range fields {
			if found := key.FindStringSubmatch(name); found != nil {
				keys[found[1]] = true
			}
		}
		for k := range keys {
			if line := fields.Get("p["+k+"][n]") + "x" + fields.Get("p["+k+"][id]"); !strings.Contains(ours, line) || len(keys) != len(r.lines) {
				t.Fatalf("%q has %d lines, among them %q, and was read as %q", body, len(keys), line, ours)
			}
		}
	})
}
