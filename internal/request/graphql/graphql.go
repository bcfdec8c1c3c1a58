// Package graphql finds the top-level fields that an HTTP request calls, and their arguments.
//
// It has no schema, and errs towards finding a call: a field counts even under @skip or a type condition that is false.
// A request that servers could read differently gives an error, never a guess.
//
// Start with Read, which finds the documents (transport.go), and then Request.Calls, which parses them (document.go).
package graphql

import (
	"bytes"
	"slices"
)

// These bounds apply to a whole request, however many documents it has.
const (
	maxBatch         = 100
	maxDocumentBytes = 100 << 10
	maxTokens        = 15_000
	maxDepth         = 64
	maxCalls         = 100
	maxArgumentBytes = 1 << 20
)

// Error says, in a sentence for the client, why a request cannot be read. It never quotes the request.
type Error string

func (e Error) Error() string { return string(e) }

// ErrOnlyHash is for a persisted query that comes without its text.
const ErrOnlyHash Error = "The GraphQL request has a hash or an id in place of its document. Send the document's text."

const (
	errWrongHash  Error = "The GraphQL request has a hash or an id that is not the SHA-256 of its document."
	errNoDocument Error = "The body has no GraphQL document."
	errAmbiguous  Error = "A GraphQL parameter is given more than once, or in a way that could be read differently."
	errWebSocket  Error = "A WebSocket could carry any GraphQL operation. Send it as an HTTP request."
	errBatch      Error = "A GraphQL batch may have at most 100 operations."
	errSize       Error = "A request's GraphQL documents may have at most 100 KB, 15,000 tokens, 64 levels and 100 top-level fields."
	errSyntax     Error = "The GraphQL document is not valid, or could be read in more than one way."
	errOperation  Error = "The GraphQL operationName must name exactly one operation of the document."
	errVariables  Error = "The GraphQL variables must be one JSON object, in which each name is given once."
	errArguments  Error = "The GraphQL arguments may have at most 1 MB, 50,000 values and 64 levels, with their variables filled in."
)

// Request is the GraphQL in one HTTP request. It serves one goroutine.
type Request struct {
	operations []operation
	// hidden is set if the request could call any field, and doubt if it could call any that its documents mention.
	hidden, doubt error

	parsed bool
	calls  []*Call
	used   struct{ bytes, tokens, arguments int }
}

// operation is one request of a batch.
type operation struct{ document, name, variables []byte }

// MayCall reports whether some server could find a call of the field. It parses nothing: a name cannot be escaped, so
// a document that calls a field has its name.
func (q *Request) MayCall(field string) bool {
	return q.hidden != nil || slices.ContainsFunc(q.operations, func(o operation) bool { return bytes.Contains(o.document, []byte(field)) })
}

// Calls returns the top-level fields of every operation that the request runs, in order, except __typename.
func (q *Request) Calls() ([]*Call, error) {
	if q.hidden != nil {
		return nil, q.hidden
	}
	if !q.parsed {
		q.parsed = true
		for i := 0; i < len(q.operations) && q.doubt == nil; i++ {
			q.doubt = q.addCalls(&q.operations[i])
		}
	}
	if q.doubt != nil {
		return nil, q.doubt
	}
	return q.calls, nil
}
