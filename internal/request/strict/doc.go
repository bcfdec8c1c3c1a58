// Package strict parses the parts of an HTTP request: headers, cookies, the query, forms and JSON.
//
// The shop reads the same bytes with a parser of its own. If the two parsers disagree, an order can pass the gateway
// as one unit and reach the shop as nine. So these parsers never guess: they report a value as ambiguous if any
// common parser could read it differently. They allocate nothing for an ordinary request.
//
// Start with Headers, Fields and Body. Body.Search and Candidates ask the opposite question of a request that is
// malformed or ambiguous: which values could a lenient shop find in it?
package strict
