package request

import (
	"github.com/stockgate/stockgate/internal/config"
	"github.com/stockgate/stockgate/internal/refusal"
	"github.com/stockgate/stockgate/internal/request/strict"
)

const (
	maxLines      = 1000
	maxQuantity   = 1_000_000_000
	maxIdentifier = 255

	// Some shops read sku=1&sku=1 as two lines, and qty=1&qty=1 as "1,1".
	repeatedLine = "The item or its quantity is given more than once."
	notAList     = "must be a list of one or more lines."
)

// Line is one item of an order, as the request has it. Two lines may name the same SKU.
type Line struct {
	SKU      []byte
	Quantity int
	// Fault is set, and Quantity is 0, if the quantity is invalid or ambiguous. That matters only for a sale item.
	Fault refusal.Refusal
}

// Order reads what a request orders. It is safe for concurrent use.
type Order struct {
	config             *config.Order
	sku, quantity, key *Source
	// lines is where the array of lines is, or nil if the request has none.
	lines *parameter
	// fields are the GraphQL fields whose calls have the items, and argument is their list of lines, if any.
	fields   []string
	argument *graphQLOrigin
}

// NewOrder builds the reader for a route's order. Readers built from the same config share the lines that they read.
func NewOrder(c *config.Order) *Order {
	o := &Order{config: c, sku: NewSource(c.SKU), quantity: NewSource(c.Quantity), key: NewSource(c.IdempotencyKey)}
	if c.Lines != nil && c.Lines.Kind == config.FromJSON {
		o.lines = &parameter{strict.JSONParameter(c.Lines.Name), c.Lines.String()}
	}
	if c.Lines != nil && c.Lines.Kind == config.FromForm {
		o.lines = &parameter{strict.FieldParameter(c.Lines.Name), c.Lines.String()}
	}
	o.fields = c.GraphQLFields()
	if c.Lines != nil && c.Lines.Kind == config.FromGraphQL {
		o.argument = newGraphQLOrigin(c.Lines.String(), c.Lines.Name)
	}
	return o
}

// Key returns the idempotency key, or nil for none.
func (o *Order) Key(r *Request) ([]byte, refusal.Refusal) { return o.key.Identifier(r) }

// Lines returns one line or more: up to 1,000 from a request, or all of a lookup's rows. They are read once for each request.
func (o *Order) Lines(r *Request) ([]Line, refusal.Refusal) {
	if r.order == o.config {
		return r.lines, refusal.None()
	}
	r.order, r.lines = nil, r.lines[:0]
	var refused refusal.Refusal
	switch {
	case o.fields != nil:
		refused = o.addCalls(r)
	case o.config.Lines == nil:
		refused = o.addLine(r)
	case o.config.Lines.Kind == config.FromForm:
		refused = o.addFormLines(r)
	case o.lines == nil:
		refused = o.addRows(r)
	default:
		refused = o.addLines(r)
	}
	if refused.IsSet() {
		return nil, refused
	}
	r.order = o.config
	return r.lines, refusal.None()
}

// addLines reads a line from each element of the order's JSON array.
func (o *Order) addLines(r *Request) refusal.Refusal {
	if refused := r.decodeJSON(false); refused.IsSet() {
		return refused
	}
	if refused := o.lines.checkOnlyInJSON(r); refused.IsSet() {
		return refused
	}
	if !r.content.IsJSON {
		return refuseValue(o.lines.label, notAList)
	}
	array, ok, problem := r.content.JSON.Array(o.lines.Path)
	if problem != strict.NoProblem {
		return refuseJSON(o.lines.label, problem)
	}
	if !ok {
		return refuseValue(o.lines.label, notAList)
	}
	for n := range r.content.JSON.Elements(array) {
		if refused := o.addElement(r, &r.content.JSON, n); refused.IsSet() {
			return refused
		}
	}
	if len(r.lines) == 0 {
		return refuseValue(o.lines.label, notAList)
	}
	return refusal.None()
}

// addFormLines reads a line from each element of a form's array, such as product[0][id]=7&product[0][quantity]=1.
func (o *Order) addFormLines(r *Request) refusal.Refusal {
	if refused := r.decodeBody(); refused.IsSet() {
		return refused
	}
	inQuery, refused := o.lines.inQuery(r)
	if refused.IsSet() {
		return refused
	}
	if inQuery.Present || r.content.IsForm && !r.content.IsPlainForm() {
		return refuseValue(o.lines.label, contradicted)
	}
	elements, ok := r.content.Form.Elements(o.config.Lines.Name)
	if !ok {
		return refuseValue(o.lines.label, ambiguous)
	}
	if len(elements) == 0 {
		return refuseValue(o.lines.label, notAList)
	}
	for i := 0; i < len(elements) && !refused.IsSet(); i++ {
		r.lineFields = &elements[i]
		refused = o.addLine(r)
	}
	r.lineFields = nil
	return refused
}

// addElement reads a line from one value in a JSON text.
func (o *Order) addElement(r *Request, text *strict.JSON, n int32) refusal.Refusal {
	if len(r.lines) == maxLines {
		return refusal.New(refusal.BadRequest, "An order may have at most 1,000 lines.")
	}
	r.lineJSON, r.lineNode = text, n
	refused := o.addLine(r)
	r.lineJSON = nil
	return refused
}

func (o *Order) addLine(r *Request) refusal.Refusal {
	repeats := r.repeats
	sku, _, refused := o.sku.Read(r)
	switch {
	case refused.IsSet():
		return refused
	case len(sku) == 0:
		return r.BlameLookups(refuseValue(o.sku.label, "is missing: it names the item."))
	case !isPlainText(sku), len(sku) > maxIdentifier && isPadded(sku):
		return refuseValue(o.sku.label, notIdentifier)
	}
	quantity, refused := o.readQuantity(r)
	if !refused.IsSet() && r.repeats > repeats {
		refused = refusal.New(refusal.BadRequest, repeatedLine)
	}
	if refused.IsSet() {
		r.lines = append(r.lines, Line{SKU: sku, Fault: refused})
	} else {
		r.lines = append(r.lines, Line{SKU: sku, Quantity: quantity})
	}
	return refusal.None()
}

// isPadded reports whether a long SKU is mostly blanks or zeros, so that a shop which cuts it to fit a column
// could be left with a short one.
func isPadded(sku []byte) bool {
	return len(strict.Lookalike(nil, sku[:maxIdentifier])) < maxIdentifier/2
}

func (o *Order) readQuantity(r *Request) (int, refusal.Refusal) {
	if o.quantity == nil {
		return 1, refusal.None()
	}
	text, _, refused := o.quantity.Read(r)
	if refused.IsSet() {
		return 0, refused
	}
	quantity := parseQuantity(text)
	if quantity == 0 {
		return 0, refuseValue(o.quantity.label, "must be a whole number from 1 to 1000000000.").As(refusal.BadQuantity)
	}
	return quantity, refusal.None()
}

// parseQuantity returns 0 unless the text is plain digits and in range. Shops disagree on 010, 1e3 and 1.5.
func parseQuantity(text []byte) int {
	var n int64
	for _, c := range text {
		n = n*10 + int64(c-'0')
		if c < '0' || c > '9' || n == 0 || n > maxQuantity {
			return 0
		}
	}
	return int(n)
}

// addRows reads a line from each row of the order's lookup.
func (o *Order) addRows(r *Request) refusal.Refusal {
	rows, refused := r.Lookup(o.config.Lines.Name)
	if refused.IsSet() {
		return refused
	}
	count, err := rows.Len()
	switch {
	case err != nil:
		return r.RefuseLookup(err)
	case count == 0: // this must not pass as an ordinary order: the shop may find a cart where the lookup did not
		return r.refuseNoRows(rows.Absence())
	}
	r.lookups.lineRows = rows
	for r.lookups.lineRow = 0; r.lookups.lineRow < count && !refused.IsSet(); r.lookups.lineRow++ {
		refused = o.addLine(r)
	}
	r.lookups.lineRows = nil
	return refused
}

func (r *Request) refuseNoRows(absence Absence) refusal.Refusal {
	switch {
	case !absence.Unknown:
		return r.BlameLookups(refusal.New(refusal.BadRequest, "There is nothing to order: the cart is empty, or the shop does not know it. If you have just ordered, look at your orders.").As(refusal.EmptyCart))
	case absence.NeedsBuyer && r.buyer.id == nil && r.buyer.refused.Reason == refusal.NoBuyer:
		return r.buyer.refused
	}
	return r.BlameLookups(refusal.New(refusal.BadRequest, "The cart was not found, and may have expired. If you have just ordered, look at your orders.").As(refusal.UnknownCart))
}
