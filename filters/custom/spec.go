package custom

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/stockgate/stockgate/filters"
	"github.com/stockgate/stockgate/filters/chain"
	"github.com/stockgate/stockgate/internal/config"
)

// Builders are an embedding program's filters, by name.
type Builders map[string]filters.Builder

// NewSpec describes the filter custom. It builds every one that the file uses, and its error is config.Problems.
func (b Builders) NewSpec(parts *chain.Parts) (chain.Spec, error) {
	customs := map[*config.Custom]filters.Filter{}
	var problems config.Problems
	for _, route := range parts.Config.Routes {
		for _, f := range route.Filters {
			if f.Custom == nil {
				continue
			}
			var err error
			if builder := b[f.Name]; builder == nil {
				problems = append(problems, f.Custom.Unregistered(slices.Sorted(maps.Keys(b))))
			} else if customs[f.Custom], err = build(builder, f.Custom, route); err != nil {
				problems = append(problems, f.Custom.Problem(f.Name+": "+strings.Join(strings.Fields(err.Error()), " ")))
			}
		}
	}
	if len(problems) > 0 {
		return chain.Spec{}, problems
	}
	return chain.Spec{
		Kinds: []config.FilterKind{config.CustomFilter},
		Build: func(f config.Filter, route *config.Route) chain.Step {
			return chain.Step{Filter: newFilter(customs[f.Custom], f.Custom, route, parts.Log), LongestWait: f.Custom.Timeout}
		},
	}, nil
}

// build recovers from a builder's panic, which would otherwise stop a running gateway at a reload.
func build(builder filters.Builder, c *config.Custom, route *config.Route) (filter filters.Filter, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("its builder panicked (%v); fix the program", cause)
		}
	}()
	settings := make(map[string][]string, len(c.Settings))
	for name, texts := range c.Settings {
		settings[name] = slices.Clone(texts)
	}
	filter, err = builder(filters.Setup{Route: route.Name, Settings: settings, Values: c.ValueNames()})
	if filter == nil && err == nil {
		err = errors.New("its builder returned no filter and no error; fix the program")
	}
	return filter, err
}
