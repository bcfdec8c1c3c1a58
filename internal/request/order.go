package request

import (
	"unicode"
	"unicode/utf8"

	"github.com/stockgate/stockgate/internal/config"
)

const (
	maxLines      = 1000
	maxQuantity   = 1_000_000_000
	maxIdentifier = 255

	// Some shops read sku=1&sku=1 as two lines, and qty=1&qty=1 as "1,1".
	repeatedLine = "The item or its quantity is given more than once."
)

// Line is one item of an order as the request has it: two lines may name one SKU.
type Line struct {
	SKU      []byte
	Quantity int
	// Fault is set, and Quantity is 0, if the line cannot be sold as a sale item. The shop may take it for any other item.
	Fault *Refusal
}

// Order reads what a request orders. It is safe for concurrent use.
type Order struct {
	config             *config.Order
	sku, quantity, key *Source
	// lines is where the array of lines is, or nil if the request has none.
	lines *parameter
}

// NewOrder builds the reader for a route's order. Readers built from one config share their work.
func NewOrder(c *config.Order) *Order {
	o := &Order{config: c, sku: NewSource(c.SKU), quantity: NewSource(c.Quantity), key: NewSource(c.IdempotencyKey)}
	if c.Lines != nil && c.Lines.Kind == config.FromJSON {
		lines := jsonParameter(c.Lines.String(), c.Lines.Name)
		o.lines = &lines
	}
	return o
}

// Key returns the idempotency key, or nil for none.
func (o *Order) Key(r *Request) ([]byte, *Refusal) { return o.key.readIdentifier(r) }

// Lines returns one line or more: up to 1,000 from a request, or all of a lookup's rows. They are read once for each request.
func (o *Order) Lines(r *Request) ([]Line, *Refusal) {
	if r.order == o.config {
		return r.lines, nil
	}
	r.order, r.lines = nil, r.lines[:0]
	var refusal *Refusal
	switch {
	case o.config.Lines == nil:
		refusal = o.addLine(r)
	case o.lines == nil:
		refusal = o.addRows(r)
	default:
		refusal = o.addLines(r)
	}
	if refusal != nil {
		return nil, refusal
	}
	r.order = o.config
	return r.lines, nil
}

func (o *Order) addLines(r *Request) *Refusal {
	array, refusal := o.findLines(r)
	if refusal != nil {
		return refusal
	}
	nodes := r.content.json.nodes
	for n := array + 1; n < nodes[array].next && refusal == nil; n = nodes[n].next {
		if len(r.lines) == maxLines {
			return r.Refuse(BadRequest, "An order may have at most 1,000 lines.")
		}
		r.line = n
		refusal = o.addLine(r)
		r.line = 0
	}
	return refusal
}

func (o *Order) findLines(r *Request) (int32, *Refusal) {
	if refusal := r.decodeJSON(false); refusal != nil {
		return noNode, refusal
	}
	if refusal := r.parseQuery(); refusal != nil {
		return noNode, refusal
	}
	for _, others := range [...]*fields{&r.query, &r.content.form} {
		if rival, _, ok := others.find(o.lines.names); !ok || rival != nil {
			return noNode, r.refuseValue(o.lines.label, contradicted)
		}
	}
	json, array, problem := &r.content.json, noNode, ""
	if r.content.isJSON {
		array, problem = json.find(0, o.lines.path)
	}
	if problem == "" && (array == noNode || json.kind(array) != '[' || json.nodes[array].next == array+1) {
		problem = "must be a list of one or more lines."
	}
	if problem != "" {
		return noNode, r.refuseValue(o.lines.label, problem)
	}
	return array, nil
}

func (o *Order) addLine(r *Request) *Refusal {
	repeats := r.repeats
	sku, _, refusal := o.sku.Read(r)
	switch {
	case refusal != nil:
		return refusal
	case len(sku) == 0:
		return r.refuseValue(o.sku.label, "is missing: it names the item.")
	case !isPlainText(sku), len(sku) > maxIdentifier && isPadded(sku):
		return r.refuseValue(o.sku.label, notIdentifier)
	}
	quantity, refusal := o.readQuantity(r)
	if refusal == nil && r.repeats > repeats {
		refusal = r.Refuse(BadRequest, repeatedLine)
	}
	if refusal != nil {
		r.lines = append(r.lines, Line{SKU: sku, Fault: new(*refusal)})
	} else {
		r.lines = append(r.lines, Line{SKU: sku, Quantity: quantity})
	}
	return nil
}

// isPadded reports whether a long SKU is mostly blanks or zeros, so that a shop which cuts it to fit a column
// could be left with a short one.
func isPadded(sku []byte) bool {
	return len(Lookalike(nil, sku[:maxIdentifier])) < maxIdentifier/2
}

func (o *Order) readQuantity(r *Request) (int, *Refusal) {
	if o.quantity == nil {
		return 1, nil
	}
	text, _, refusal := o.quantity.Read(r)
	if refusal != nil {
		return 0, refusal
	}
	quantity := parseQuantity(text)
	if quantity == 0 {
		return 0, r.refuseValue(o.quantity.label, "must be a whole number from 1 to 1000000000.")
	}
	return quantity, nil
}

// parseQuantity returns 0 for all but plain digits in range: shops differ on 010, 1e3 and 1.5.
func parseQuantity(text []byte) int {
	var n int64
	for _, c := range text {
		if n = n*10 + int64(c-'0'); !isDigit(c) || n == 0 || n > maxQuantity {
			return 0
		}
	}
	return int(n)
}

// readIdentifier reads a value that is fit to be stored and logged, or nil for none.
func (s *Source) readIdentifier(r *Request) ([]byte, *Refusal) {
	value, ok, refusal := s.Read(r)
	if !ok {
		return nil, refusal
	}
	if !isIdentifier(value) {
		return nil, r.refuseValue(s.label, notIdentifier)
	}
	return value, nil
}

func isIdentifier(value []byte) bool { return len(value) <= maxIdentifier && isPlainText(value) }

func isPlainText(value []byte) bool {
	for i := 0; i < len(value); {
		if c := value[i]; ' ' <= c && c <= '~' {
			i++
			continue
		}
		c, size := utf8.DecodeRune(value[i:])
		if size == 1 || unicode.IsControl(c) {
			return false
		}
		i += size
	}
	return true
}
