package fleet

import (
	"encoding/json"
	"fmt"
	"time"
)

// Setting names one thing that an operator can change, such as sale, launch, paused.
type Setting struct {
	Scope string `json:"scope"`
	Name  string `json:"name"`
	Key   string `json:"setting"`
}

// Override is a setting's value that takes the place of the file's.
type Override struct {
	Setting
	// Value is JSON. Nil gives the setting back to the file.
	Value json.RawMessage `json:"value"`
	Actor string          `json:"actor"`
	// The ledger sets Seq and At.
	Seq int64     `json:"seq"`
	At  time.Time `json:"at"`
}

// SaleScope is the scope of a sale's settings.
const SaleScope = "sale"

// RestoreActor is the actor of the pause that follows a restore of the ledger.
const RestoreActor = "(ledger restored)"

// PauseOf is the setting that pauses a sale.
func PauseOf(sale string) Setting { return Setting{SaleScope, sale, "paused"} }

// IsRestorePause reports whether the override paused a sale because the ledger had lost commits.
func (o Override) IsRestorePause() bool { return o.Actor == RestoreActor }

// SaleKeys lists the settings of a sale.
func SaleKeys() []string { return []string{"paused", "starts", "ends", "per_buyer"} }

// SaleSettings are the parts of a sale that an operator can override.
type SaleSettings struct {
	Paused       bool
	Starts, Ends time.Time
	PerBuyer     int
}

// Apply sets one field from an override. It is the only code that reads a sale's overrides.
func (s *SaleSettings) Apply(o Override) error {
	switch o.Key {
	case "paused":
		return json.Unmarshal(o.Value, &s.Paused)
	case "starts":
		return json.Unmarshal(o.Value, &s.Starts)
	case "ends":
		return json.Unmarshal(o.Value, &s.Ends)
	case "per_buyer":
		return json.Unmarshal(o.Value, &s.PerBuyer)
	}
	return fmt.Errorf("a sale has no setting %q", o.Key)
}
