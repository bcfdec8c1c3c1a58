package fleet

import (
	"encoding/json"
	"strconv"
	"time"
)

// Setting names one thing that an operator can change, such as sale, launch, paused.
type Setting struct {
	Scope string `json:"scope"`
	Name  string `json:"name"`
	Key   string `json:"setting"`
}

// SaleScope is the scope of a sale's settings, which the keeper itself applies.
const SaleScope = "sale"

// Override is a setting's value that beats the file's.
type Override struct {
	Setting
	// Value is JSON. Nil gives the setting back to the file.
	Value json.RawMessage `json:"value"`
	Actor string          `json:"actor"`
	// The ledger sets these.
	Seq int64     `json:"seq"`
	At  time.Time `json:"at"`
}

// Alarm is something that an operator should look at.
type Alarm struct {
	Kind    string `json:"kind"`
	Sale    string `json:"sale,omitempty"`
	SKU     string `json:"sku,omitempty"`
	Message string `json:"message"`
}

// Key is the same for as long as the same thing is wrong, whatever the message says.
func (a Alarm) Key() string { return a.Kind + " " + strconv.Quote(a.Sale) + " " + a.SKU }

// Note is a word from one gateway to the others. Its name is at most 700 bytes.
type Note struct {
	Name, Value string
}
