package rehearse

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"regexp"
	"slices"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/stockgate/stockgate/internal/config"
	"github.com/stockgate/stockgate/internal/rehearse/exchange"
	"github.com/stockgate/stockgate/internal/rehearse/har"
	"github.com/stockgate/stockgate/internal/rehearse/learn"
	"github.com/stockgate/stockgate/internal/rehearse/script"
	"github.com/stockgate/stockgate/internal/router"
)

// maxFile has room for a recording with all its pictures.
const maxFile = 256 << 20

// Checkout is a script with the config and the accounts that it is for.
type Checkout struct {
	configPath string
	routes     routes
	script     *script.Script
	accounts   script.Accounts
}

// Load reads a config, a HAR file or a script, and the accounts if their path is not empty. It connects to nothing.
func Load(configPath, path, accountsPath string) (*Checkout, error) {
	cfg, _, err := config.Load(configPath)
	if err != nil {
		return nil, err
	}
	if !slices.ContainsFunc(cfg.Routes, takesHolds) {
		return nil, fmt.Errorf("%s has no route with the stock filter, so there is no sale to rehearse; guard the order first", configPath)
	}
	c := &Checkout{configPath: configPath, routes: routes{cfg, router.New(cfg.Routes)}}
	if accountsPath != "" {
		text, err := readText(accountsPath)
		if err != nil {
			return nil, err
		}
		accounts, err := script.ReadAccounts(text)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", accountsPath, err)
		}
		c.accounts = *accounts
	}
	text, err := readText(path)
	if err != nil {
		return nil, err
	}
	if c.script, err = c.read(text); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return c, nil
}

// readText takes UTF-16 too, which is what Windows writes as "Unicode".
func readText(path string) ([]byte, error) {
	file, err := os.Open(path) //nolint:gosec // the operator names the file
	if err != nil {
		return nil, err
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(file, unicode.BOMOverride(transform.Nop)), maxFile+1))
	switch {
	case err != nil:
		return nil, err
	case len(text) > maxFile:
		return nil, fmt.Errorf("%s is larger than 256 MiB; clear the network tab, and record only the way from the item's page to the order", path)
	case bytes.HasPrefix(text, []byte("PK\x03\x04")), bytes.HasPrefix(text, []byte("\x1f\x8b")):
		return nil, fmt.Errorf("%s is compressed, or is a spreadsheet; unpack it, or save it as text", path)
	}
	return text, nil
}

var startOfHAR = regexp.MustCompile(`^\s*\{\s*"log"`)

func (c *Checkout) read(text []byte) (*script.Script, error) {
	if !startOfHAR.Match(text) {
		return script.Read(text)
	}
	recording, err := har.Read(text)
	if err != nil {
		return nil, err
	}
	// The order takes a route with stock. In a checkout that has none, the first payment takes the hold.
	var first *config.Route
	for _, e := range recording.Entries {
		if route := c.routes.of(e.Site, e.Request); takesHolds(route) && (first == nil || route.Has(config.StockFilter)) {
			first = route
		}
	}
	hints := learn.Hints{Columns: c.accounts.Columns, IsOrder: func(site string, r exchange.Request) bool {
		route := c.routes.of(site, r)
		return route != nil && (route == first || route.Has(config.StockFilter))
	}}
	for _, sale := range c.routes.config.Sales {
		hints.SKUs = slices.AppendSeq(hints.SKUs, maps.Keys(sale.Items))
	}
	for _, route := range c.routes.config.Routes {
		if takesHolds(route) && !route.Buyer.MayBeSecret() {
			hints.BuyerFields = append(hints.BuyerFields, fieldsIn(route.Buyer)...)
		}
	}
	return learn.Script(recording, hints)
}

// Save writes the script to a new file, and says what to do with it.
func (c *Checkout) Save(path string, notes io.Writer) error {
	text, err := c.script.YAML()
	if err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600) //nolint:gosec // the operator names the file
	if errors.Is(err, os.ErrExist) {
		return fmt.Errorf("%s exists, and may have your changes; remove it, or give --save another name", path)
	} else if err != nil {
		return err
	}
	_, err = file.Write(text)
	if err = errors.Join(err, file.Close()); err != nil {
		return err
	}
	fmt.Fprintf(notes, "Wrote %s to %s, and sent nothing. Give that file in place of the recording.\n", count(len(c.script.Steps), "step"), path)
	for _, name := range slices.Sorted(maps.Keys(c.script.Values)) {
		if slices.Equal(c.script.Values[name], []script.Source{script.Secret}) && c.script.Uses(name) {
			fmt.Fprintf(notes, "The value of {{%s}} was left out. Set %s, or give --accounts that column.\n", name, script.SecretVariable(name))
		}
	}
	return nil
}
