package request

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/url"
	"strconv"
	"strings"
	"testing"

	"github.com/stockgate/stockgate/internal/config"
)

func quoted(text string) string {
	q, _ := json.Marshal(text)
	return string(q)
}

// asOperation writes a document as the JSON of a request, with more members if given.
func asOperation(document string, members ...string) string {
	return "{" + strings.Join(append([]string{`"query":` + quoted(document)}, members...), ",") + "}"
}

func buyOrder(t testing.TB) *Order {
	return newOrder(t, "", "graphql:buy.input.sku", `{from: "graphql:buy.input.count", default: "1"}`)
}

func TestEachGraphQLCallIsALine(t *testing.T) {
	const byVariable = `mutation($s: ID = "D", $n: Int) { buy(input: {sku: $s, count: $n}) }`
	const two = `mutation A { buy(input: {sku: "A"}) } mutation B { buy(input: {sku: "B"}) }`
	checkOrders(t, buyOrder(t), "/graphql", map[string]string{
		asOperation(`mutation { buy(input: {sku: 7, count: 2}) { id } }`):                             "2x7",
		asOperation(`mutation { a: buy(input: {sku: A}) buy: other b: buy(input: {sku: "\u0042"}) }`): "1xA 1xB",
		asOperation(`mutation { ...F ...F } fragment F on M { ...F ... { buy(input: {sku: "A"}) } }`): "1xA",
		asOperation(`mutation { buy(input: {sku: """A"""}) @skip(if: true) }`):                        "1xA",
		asOperation(`mutation($i: In) { buy(input: $i) }`, `"variables":{"i":{"sku":"A","count":3}}`): "3xA",
		asOperation(byVariable): "1xD",
		asOperation(byVariable, `"variables":"{\"s\":\"A\",\"n\":2}"`):                      "2xA",
		asOperation(byVariable, `"variables":{"S":"A"}`, `"operationName":null`):            "1xD",
		asOperation(two, `"operationName":"B"`):                                             "1xB",
		"[" + asOperation(two, `"operationName":"A"`) + "," + asOperation(byVariable) + "]": "1xA 1xD",

		asOperation(two): refused,
		asOperation(two+two, `"operationName":"A"`):                                refused,
		asOperation(two, `"operationName":"A"`, `"operationName":"B"`):             refused,
		asOperation(byVariable, `"variables":{"s":"A","\u0073":"B"}`):              refused,
		asOperation(byVariable, `"variables":{"s":null}`):                          refused,
		asOperation(byVariable, `"variables":[{"s":"A"},{"s":"B"}]`):               refused,
		asOperation(byVariable, `"variables":{"s":"A"}`, `"Variables":{"s":"B"}`):  refused,
		asOperation(`mutation { buy(input: {sku: $s}) }`, `"variables":{"s":"A"}`): refused,
		asOperation(`mutation($s: ID = $s) { buy(input: {sku: $s}) }`):             refused,
		asOperation(`mutation { buy(input: {sku: "A", sku: "B"}) }`):               refused,
		asOperation(`mutation { buy(input: {sku: "A"}, input: {sku: "B"}) }`):      refused,
		asOperation(`mutation { buy(input: {sku: "A", count: 1.5}) }`):             refused,
		asOperation(`mutation { buy(input: [{sku: "A"}]) }`):                       refused,
		asOperation(`mutation { buy(input: {sku: "\uD83D"}) }`):                    refused,
		asOperation(`mutation { cart { buy(input: {sku: "A"}) } }`):                refused,
	})
}

func TestLinesFromAGraphQLList(t *testing.T) {
	checkOrders(t, newOrder(t, "graphql:buy.items", "line:sku", "line:n"), "/graphql", map[string]string{
		asOperation(`mutation { buy(items: [{sku: A, n: 1}, {sku: B, n: 2}]) c: buy(items: {sku: C, n: 3}) }`): "1xA 2xB 3xC",
		asOperation(`mutation($l: L) { buy(items: $l) }`, `"variables":{"l":[{"sku":"A","n":4}]}`):             "4xA",
		asOperation(`mutation { buy(items: []) }`):                                                             refused,
		asOperation(`mutation { a: buy(items: {sku: A, n: 1}) buy }`):                                          refused,
	})
}

func TestAGraphQLValueIsOneThatAllCallsShare(t *testing.T) {
	for document, want := range map[string]string{
		`{ a: f(l: [{id: 1}]) b: f(l: [{id: 1}]) g(l: [{id: 2}]) }`: "1",
		`{ a: f(l: [{id: 1}]) b: f(l: [{id: 2}]) }`:                 refused,
		`{ a: f(l: [{id: 1}]) b: f }`:                               refused,
		`{ f(l: {id: 1}) }`:                                         refused,
		`{ f g }`:                                                   none,
	} {
		if got := read(NewSource(sources(t, "graphql:f.l.0.id")), parse(t, post("/", asOperation(document), asJSON))); got != want {
			t.Errorf("%s: got %s, want %s", document, got, want)
		}
	}
	if got := read(NewListSource(sources(t, "graphql:f.ids")), parse(t, post("/", asOperation(`{ f(ids: [1 "b"]) }`), asJSON))); got != `[1,"b"]` {
		t.Errorf("a lookup's list is %s", got)
	}
}

// callsBuy says whether a guard on graphql:buy takes the request, lets it pass, or refuses it.
func callsBuy(r *Request) string {
	matches, refused := NewHas(config.Sources{{From: config.Origin{Kind: config.FromGraphQL, Name: "buy"}}}).Match(r)
	return outcome([]byte(strconv.FormatBool(matches)), refused)
}

func TestWhatCouldHideAGraphQLCallIsRefused(t *testing.T) {
	const buy, list = "mutation { buy }", "{ products }"
	body := func(document string, members ...string) string {
		return post("/", asOperation(document, members...), asJSON)
	}
	hashOf := func(document string) string {
		return fmt.Sprintf(`{"persistedQuery":{"version":1,"sha256Hash":"%x"}}`, sha256.Sum256([]byte(document)))
	}
	nested := func(depth int) string { return strings.Repeat("{a", depth-1) + "{b" + strings.Repeat("}", depth) }
	for want, requests := range map[string][]string{
		"true": {
			body(buy, `"extensions":`+hashOf(buy)), body(buy, `"extensions":{"clientLibrary":{}}`), body("{ buy " + nested(63) + "}"),
			post("/?operationName=A", asOperation("mutation A { buy }", `"operationName":"A"`), asJSON),
			post("/", asOperation(buy), "Content-Type: text/plain"), get("/?query=" + url.QueryEscape(buy)),
			post("/", `{"query":"mutation { \u0062uy }"}`, asJSON), body("mutation { # note\r buy }"),
		},
		"false": {
			get("/"), get("/?languageCode=en"), body(list), body(list, `"extensions":`+hashOf(list)), body("{ buy: products }"),
			body(`{ products(text: "buy") # buy` + "\n}"), body("{ invalid"), body(nested(500)),
			body("query A { a } mutation B { buy }", `"operationName":"A"`),
		},
		refused: {
			post("/", `{"extensions":`+hashOf(buy)+`}`, asJSON), get("/?extensions=" + url.QueryEscape(hashOf(buy))),
			get("/?extensions[persistedQuery][sha256Hash]=1"), get("/?documentId=7"), body(list, `"extensions":`+hashOf(buy)),
			body(list, `"queryId":"7"`), post("/?id=7", asOperation(list), asJSON), post("/", `{"storedAs":"7"}`, asJSON),
			post("/", "["+asOperation(list)+`,{"extensions":`+hashOf(buy)+`}]`, asJSON), body(list, `"query":`+quoted(buy)),
			post("/?query="+url.QueryEscape(buy), asOperation(list), asJSON), post("/?variables={}", asOperation(buy), asJSON),
			post("/?operationName=B", asOperation("query A { a } mutation B { buy }", `"operationName":"A"`), asJSON),
			post("/", asOperation(list)+"x", asJSON), post("/", asOperation(list), asJSON, "Content-Encoding: gzip"),
			post("/", `{"query":"mutation { \u0062uy }"}x`, "Content-Type: application/graphql"),
			post("/?query={a}", buy, "Content-Type: application/graphql"), get("/", "Upgrade: WebSocket"),
			post("/", multipartOf(part("operations", asOperation(list)), part("operations", asOperation(buy))), asMultipart),
			body("mutation { buy"), body("mutation { a # \u2028 buy\n }"), body(`mutation { a(s: ["""x"""" "]) buy # "])` + "\n}"),
			body("mutation { ...F } fragment F on M { buy } fragment F on M { a }"),
			body("{ buy " + nested(64) + "}"), body("{ buy {" + strings.Repeat("a ", 15_000) + "}}"),
			body(buy + strings.Repeat(" ", 100<<10)), body("{" + strings.Repeat("buy ", 101) + "}"),
			post("/", "["+strings.Repeat(asOperation(list)+",", 100)+asOperation(list)+"]", asJSON),
		},
	} {
		for _, wire := range requests {
			if got := callsBuy(parse(t, wire)); got != want {
				t.Errorf("%.300q: got %s, want %s", wire, got, want)
			}
		}
	}
}

func TestAVariableCannotMultiplyARequest(t *testing.T) {
	document := `mutation($v: String) { buy(input: {sku: "A"}, notes: [` + strings.Repeat("$v ", 5000) + `]) }`
	checkOrders(t, buyOrder(t), "/", map[string]string{
		asOperation(document, `"variables":{"v":"x"}`):                              "1xA",
		asOperation(document, `"variables":{"v":"`+strings.Repeat("x", 1<<19)+`"}`): refused,
	})
}

// spelling writes calls of buy in a random one of the ways that GraphQL allows.
type spelling struct {
	*rand.Rand
	definitions, variables, fragments []string
}

func (s *spelling) value(literal, asJSON string) string {
	name := fmt.Sprint("v", len(s.definitions))
	switch s.IntN(4) {
	case 0:
		s.definitions = append(s.definitions, "$"+name+": T = "+literal)
	case 1:
		s.definitions = append(s.definitions, "$"+name+`: T = "unused"`)
		s.variables = append(s.variables, quoted(name)+":"+asJSON)
	default:
		return literal
	}
	return "$" + name
}

func (s *spelling) call(sku string, count int) string {
	n := strconv.Itoa(count)
	input := s.value(`{count: `+n+` sku: "`+sku+`"}`, `{"sku":"`+sku+`","count":`+n+`}`)
	if s.IntN(2) == 0 {
		input = "{sku: " + s.value(quoted(sku), quoted(sku)) + ", count: " + s.value(n, n) + "}"
	}
	text := fmt.Sprintf("a%d: buy(input: %s) { buy(input: {sku: inner}) }", s.Uint32(), input)
	for range s.IntN(4) {
		switch name := fmt.Sprint("F", len(s.fragments)); s.IntN(3) {
		case 0:
			text = "... on Mutation @include(if: true) { " + text + " }"
		case 1:
			s.fragments = append(s.fragments, "fragment "+name+" on Mutation { "+text+" }")
			text = "..." + name
		default:
			text = "# buy(input: {sku: comment})\n buy: other(s: \"buy\"), " + text
		}
	}
	return text
}

// request sends the calls by a random transport.
func (s *spelling) request(calls string) string {
	document := "mutation Decoy { buy(input: {sku: decoy}) } mutation Real(" + strings.Join(append(s.definitions, "$last: T"), " ") +
		") { " + calls + " } " + strings.Join(s.fragments, "\n")
	variables := "{" + strings.Join(s.variables, ",") + "}"
	operation := asOperation(document, `"operationName":"Real"`, `"variables":`+variables)
	rest := "operationName=Real&variables=" + url.QueryEscape(variables)
	fields := rest + "&query=" + url.QueryEscape(document)
	return [...]string{
		post("/", operation, asJSON), post("/", "["+asOperation("{ products }")+","+operation+"]", asJSON),
		get("/?" + fields), post("/", fields, asForm), post("/?"+rest, document, "Content-Type: application/graphql"),
		post("/", multipartOf(part("operations", operation), part("map", "{}")), asMultipart),
	}[s.IntN(6)]
}

func TestEverySpellingOfGraphQLCallsGivesTheSameLines(t *testing.T) {
	order := buyOrder(t)
	for seed := range uint64(500) {
		s := spelling{Rand: rand.New(rand.NewPCG(seed, 0))}
		var calls, lines []string
		for range 1 + s.IntN(3) {
			sku, count := fmt.Sprint("S", s.IntN(100)), 1+s.IntN(9)
			calls, lines = append(calls, s.call(sku, count)), append(lines, fmt.Sprintf("%dx%s", count, sku))
		}
		wire := s.request(strings.Join(calls, " "))
		if got, want := linesOf(order, parse(t, wire)), strings.Join(lines, " "); got != want {
			t.Fatalf("seed %d: got %q, want %q from %s", seed, got, want, wire)
		}
	}
}

// FuzzGraphQL checks that the transport does not change what a document orders, and that no order avoids its guard.
func FuzzGraphQL(f *testing.F) {
	f.Add(`mutation A($s: ID = "D") { ...F } fragment F on M { a: buy(input: {sku: $s, count: 2}) } query B { a }`, "A", `{"s":"\u0041"}`)
	f.Add(`mutation($i: I) { ... { buy(input: $i) } buy(input: {sku: """B"""}) }`, "", `{"i":{"sku":7}}`)
	order := buyOrder(f)
	f.Fuzz(func(t *testing.T, document, name, variables string) {
		if all := document + name + variables; strings.ToValidUTF8(all, "") != all || len(all) > 8<<10 {
			return
		}
		fields := url.Values{"query": {document}, "operationName": {name}, "variables": {variables}}.Encode()
		operation := asOperation(document, `"operationName":`+quoted(name), `"variables":`+quoted(variables))
		want := linesOf(order, parse(t, post("/", operation, asJSON)))
		for _, wire := range []string{get("/?" + fields), post("/", fields, asForm), post("/", "["+operation+"]", asJSON)} {
			r := parse(t, wire)
			if guarded := callsBuy(r); guarded != "true" && want != refused {
				t.Errorf("%q orders %s, and its guard says %s", wire, want, guarded)
			}
			if got := linesOf(order, r); got != want {
				t.Errorf("%q orders %s, and as JSON %s", wire, got, want)
			}
		}
		for _, contentType := range []string{asJSON, asForm, asMultipart, "Content-Type: application/graphql"} {
			if r := parse(t, post("/", document, contentType)); linesOf(order, r) != refused && callsBuy(r) != "true" {
				t.Errorf("the body %q orders, and avoids its guard", document)
			}
		}
	})
}
