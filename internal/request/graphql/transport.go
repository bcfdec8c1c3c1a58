package graphql

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"slices"

	"github.com/stockgate/stockgate/internal/request/strict"
)

// Read finds the documents of a request whose body was decoded without a problem. They can be in the query, a form,
// JSON, a JSON batch, a multipart form's "operations", or a body of type application/graphql.
func Read(headers *strict.Headers, query *strict.Fields, body *strict.Body, raw []byte) *Request {
	q := &Request{}
	q.hidden = q.read(headers, query, body, raw)
	return q
}

func (q *Request) read(headers *strict.Headers, query *strict.Fields, body *strict.Body, raw []byte) error {
	if upgrade, ok := headers.Get("Upgrade"); !ok || bytes.Contains(bytes.ToLower(upgrade), []byte("websocket")) {
		return errWebSocket
	}
	inURL, err := q.readParameters(fieldsOf(query))
	if err != nil {
		return err
	}
	if err := q.addBody(body); err != nil {
		return err
	}
	if len(q.operations) == 0 && len(raw) > 0 && inURL.document == nil {
		if contentType, _ := headers.Get("Content-Type"); !strict.HasPrefixFold(contentType, "application/graphql") {
			return errNoDocument
		}
		inURL.document = raw
		if err := q.add(inURL); err != nil {
			return err
		}
		_, err := q.Calls() // a body that is no document may be JSON to a lenient server, and JSON can escape a name
		return err
	}
	// Some servers fill in from the URL what the body lacks, some prefer the URL, and some ignore it.
	differs := func(o operation) bool {
		return inURL.document != nil || inURL.variables != nil || inURL.name != nil && !bytes.Equal(inURL.name, o.name)
	}
	if slices.ContainsFunc(q.operations, differs) {
		q.doubt = errAmbiguous
	}
	switch {
	case inURL.document == nil && inURL.ids == nil:
		return nil
	case len(raw) > 0 && len(q.operations) == 0:
		return errAmbiguous
	}
	return q.add(inURL)
}

// addBody adds every reading of the body, which can be both a form and JSON.
func (q *Request) addBody(body *strict.Body) error {
	form := fieldsOf(&body.Form)
	inForm, err := q.readParameters(form)
	if err != nil {
		return err
	}
	places := 0
	if inForm.document != nil || inForm.ids != nil {
		places++
		if err := q.add(inForm); err != nil {
			return err
		}
	}
	if text, ok := form("operations"); !ok || len(text) > 0 {
		places++
		var operations strict.JSON
		if !operations.Parse(text) {
			return errAmbiguous
		}
		if err := q.addJSON(&operations); err != nil {
			return err
		}
	}
	if body.IsJSON {
		places++
		if err := q.addJSON(&body.JSON); err != nil {
			return err
		}
	}
	if places > 1 || inForm.document == nil && (inForm.name != nil || inForm.variables != nil) {
		q.doubt = errAmbiguous
	}
	return nil
}

func (q *Request) addJSON(d *strict.JSON) error {
	nodes := slices.Values([]int32{strict.Root})
	if batch, ok, _ := d.Array(nil); ok {
		nodes = d.Elements(batch)
	}
	for n := range nodes {
		p, err := q.readParameters(membersOf(d, n))
		if err != nil {
			return err
		}
		if err := q.add(p); err != nil {
			return err
		}
	}
	return nil
}

// add refuses an id that is not the document's own hash, since a server may prefer the document that it has stored.
func (q *Request) add(p parameters) error {
	switch {
	case len(q.operations) == maxBatch:
		return errBatch
	case p.document == nil && p.ids != nil:
		return ErrOnlyHash
	case p.document == nil:
		return errNoDocument
	}
	for _, id := range p.ids {
		sum := sha256.Sum256(p.document)
		if string(bytes.TrimPrefix(id, []byte("sha256:"))) != hex.EncodeToString(sum[:]) {
			return errWrongHash
		}
	}
	q.operations = append(q.operations, p.operation)
	return nil
}

// parameters is what one place in a request says. What it leaves out or empty is nil.
type parameters struct {
	operation
	// ids name a document that the server has stored.
	ids [][]byte
}

// getter returns a parameter's text, or nil. It reports false if that is ambiguous.
type getter func(name string) (text []byte, ok bool)

func (q *Request) readParameters(get getter) (p parameters, _ error) {
	var nameOK, variablesOK bool
	p.name, nameOK = get("operationName")
	p.variables, variablesOK = get("variables")
	if !nameOK || !variablesOK {
		q.doubt = errAmbiguous
	}
	var ok bool
	if p.document, ok = get("query"); !ok {
		return p, errAmbiguous
	}
	for _, key := range [...]string{"documentId", "doc_id", "queryId", "id"} {
		id, ok := get(key)
		if !ok {
			return p, errAmbiguous
		}
		if id != nil {
			p.ids = append(p.ids, id)
		}
	}
	text, ok := get("extensions")
	if ok && text == nil {
		return p, nil
	}
	var extensions strict.JSON
	if !extensions.Parse(text) {
		return p, errAmbiguous
	}
	n, found, problem := extensions.Find(strict.Root, strict.NewJSONPath("persistedQuery"))
	if problem != strict.NoProblem {
		return p, errAmbiguous
	}
	if found {
		hash, _ := membersOf(&extensions, n)("sha256Hash") // if it is unreadable, it equals no hash
		p.ids = append(p.ids, hash)
	}
	return p, nil
}

func fieldsOf(fields *strict.Fields) getter {
	return func(name string) ([]byte, bool) {
		if len(fields.All()) == 0 {
			return nil, true
		}
		p := strict.FieldParameter(name)
		found, repeats, ok := fields.Find(&p)
		if found == nil || len(found.Value) == 0 {
			return nil, ok
		}
		return found.Value, repeats == 0
	}
}

// membersOf gives an object as its JSON text, since clients send variables both as an object and as a string.
func membersOf(d *strict.JSON, object int32) getter {
	return func(name string) ([]byte, bool) {
		n, found, problem := d.Find(object, strict.NewJSONPath(name))
		if !found {
			return nil, problem == strict.NoProblem
		}
		value, problem := d.Scalar(n, nil)
		switch {
		case problem != strict.NoProblem:
			return d.Raw(n), name == "variables" || name == "extensions"
		case len(value.Text) == 0:
			return nil, true
		}
		return value.Text, true
	}
}
