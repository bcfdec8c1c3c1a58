// Configschema writes configs/stockgate.schema.json, the JSON Schema that editors complete a config from.
// Run it with make schema.
//
// Keys, defaults and bounds come from the tagged types in internal/config, and descriptions from docs/reference/config.md.
// It knows shapes only: what one key asks of another is left to stockgate check. Start with generate in walk.go.
package main

import (
	"fmt"
	"os"
)

const schemaFile = "configs/stockgate.schema.json"

func main() {
	text, err := generate(".")
	if err == nil {
		err = os.WriteFile(schemaFile, text, 0o644)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}
