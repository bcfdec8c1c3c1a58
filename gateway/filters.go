package gateway

import (
	"bytes"
	"maps"
	"slices"
	"strings"

	"github.com/stockgate/stockgate/filters/captcha"
	"github.com/stockgate/stockgate/filters/chain"
	"github.com/stockgate/stockgate/filters/custom"
	"github.com/stockgate/stockgate/filters/deny"
	"github.com/stockgate/stockgate/filters/limit"
	"github.com/stockgate/stockgate/filters/remember"
	"github.com/stockgate/stockgate/filters/room"
	"github.com/stockgate/stockgate/filters/serial"
	"github.com/stockgate/stockgate/filters/stock"
	"github.com/stockgate/stockgate/internal/admin"
	"github.com/stockgate/stockgate/internal/fleet"
	"github.com/stockgate/stockgate/internal/fleet/tuning"
	"github.com/stockgate/stockgate/internal/refusal"
	"github.com/stockgate/stockgate/internal/request"
)

// filterPackages lists every filter. A new filter needs one line here.
func filterPackages(builders custom.Builders) []chain.NewSpec {
	return []chain.NewSpec{
		builders.NewSpec,
		captcha.NewSpec,
		deny.NewSpec,
		limit.NewSpec,
		remember.NewSpec,
		room.NewSpec,
		serial.NewSpec,
		stock.NewSpec,
	}
}

// specs are the filter packages, built for one version of the config.
type specs []chain.Spec

func newSpecs(builders custom.Builders, parts *chain.Parts) (specs, error) {
	var all specs
	for _, newSpec := range filterPackages(builders) {
		spec, err := newSpec(parts)
		if err != nil {
			return nil, err
		}
		all = append(all, spec)
	}
	for _, spec := range all {
		if spec.Link != nil {
			spec.Link(all)
		}
	}
	return all, nil
}

func (all specs) needSecret() bool {
	return slices.ContainsFunc(all, func(s chain.Spec) bool { return s.NeedsSecret })
}

func (all specs) tune(settings *tuning.Settings) {
	for _, s := range all {
		if s.Tune != nil {
			s.Tune(settings)
		}
	}
}

func (all specs) addStatus(status *admin.Status) {
	for _, s := range all {
		if s.Status != nil {
			s.Status(status)
		}
	}
}

func (all specs) alarms() (alarms []fleet.Alarm) {
	for _, s := range all {
		if s.Alarms != nil {
			alarms = append(alarms, s.Alarms()...)
		}
	}
	return alarms
}

func (all specs) endpoints() endpoints {
	bySection := endpoints{}
	for _, s := range all {
		maps.Copy(bySection, s.Endpoints)
	}
	return bySection
}

// ownPrefix starts the paths that the gateway answers itself.
const ownPrefix = "/_stockgate/"

// endpoints answers /_stockgate/SECTION/NAME, by section. If it is empty, those paths go to the shop like any other,
// except for those of publicSales.
type endpoints map[string]chain.Endpoint

// takes matches only the path as it was sent. Other spellings do not matter, since nothing here reaches the shop.
func (o endpoints) takes(r *request.Request) bool {
	return len(o) > 0 && (bytes.HasPrefix(r.HTTP.Request.Header.RequestURI(), []byte(ownPrefix)) || asksByMark(r))
}

// asksByMark reports whether a page load at an address of the shop has SECTION/NAME as its mark.
func asksByMark(r *request.Request) bool { return strings.Contains(r.Form.Mark, "/") && r.HTTP.IsGet() }

func (o endpoints) serve(r *request.Request) refusal.Refusal {
	path, _, _ := bytes.Cut(bytes.TrimPrefix(r.HTTP.Request.Header.RequestURI(), []byte(ownPrefix)), []byte("?"))
	if asksByMark(r) {
		path = []byte(r.Form.Mark)
	}
	section, name, _ := bytes.Cut(path, []byte("/"))
	if handle := o[string(section)]; handle != nil {
		return handle(r, string(name))
	}
	return refusal.New(refusal.NoRoute, "")
}
