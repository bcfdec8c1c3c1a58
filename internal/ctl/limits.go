package ctl

import (
	"context"
	"net/http"
	"slices"
	"strings"
)

type limit struct {
	Name, By, Rate           string
	Burst                    int
	Shadow, Shared           bool
	Exempt, Deny, Overridden []string
	EnforcedOn               []string `json:"enforced_on"`
	ShadowedOn               []string `json:"shadowed_on"`
}

type limitList struct{ Limits []limit }

// Limits shows every limit.
func (s *Session) Limits(ctx context.Context) error {
	return show(ctx, s, get("limits"), func(out *screen, l limitList) { drawLimits(out, l.Limits...) })
}

// Limit shows one, with the clients that it exempts and bans.
func (s *Session) Limit(ctx context.Context, name string) error {
	return show(ctx, s, get("limits", name), drawLimit)
}

// PatchLimit changes a limit's settings.
func (s *Session) PatchLimit(ctx context.Context, name string, patch Patch) error {
	return show(ctx, s, send(http.MethodPatch, patch, "limits", name), drawLimit)
}

// Ban adds a client to a limit's deny.
func (s *Session) Ban(ctx context.Context, name, client string) error {
	return show(ctx, s, send(http.MethodPost, Patch{"client": client}, "limits", name, "deny"), drawLimit)
}

// Unban takes one off.
func (s *Session) Unban(ctx context.Context, name, client string) error {
	return show(ctx, s, send(http.MethodDelete, nil, "limits", name, "deny", client), drawLimit)
}

// Exempt adds a client to a limit's exempt, or takes one off. It reads the list and writes it back.
func (s *Session) Exempt(ctx context.Context, name, client string, exempt bool) error {
	var l limit
	if _, err := read(ctx, s.Client, get("limits", name), &l); err != nil {
		return err
	}
	others := slices.DeleteFunc(append([]string{}, l.Exempt...), func(other string) bool { return other == client })
	if exempt {
		others = append(others, client)
	} else if len(others) == len(l.Exempt) {
		return failuref(ExitRefused, "limit %q does not exempt %q; write it as stockgate ctl limits show lists it", name, client)
	}
	return s.PatchLimit(ctx, name, Patch{"exempt": others})
}

func drawLimits(out *screen, limits ...limit) {
	out.table("LIMIT", "BY", "RATE", "BURST", "SHARED", "SHADOW", "EXEMPT", "BANNED", "OVERRIDDEN")
	for _, l := range limits {
		out.row(l.Name, l.By, l.Rate, l.Burst, l.Shared, l.Shadow, len(l.Exempt), len(l.Deny), l.Overridden)
	}
}

func drawLimit(out *screen, l limit) {
	drawLimits(out, l)
	out.table("CLIENT", "IS")
	for _, client := range l.Exempt {
		out.row(client, "exempt")
	}
	for _, client := range l.Deny {
		out.row(client, l.listedAs())
	}
}

// listedAs says what being on the deny list does to a client.
func (l limit) listedAs() string {
	switch {
	case l.Shadow:
		return "listed but not refused, because the limit is in shadow"
	case l.EnforcedOn != nil && len(l.EnforcedOn) == 0: // an older gateway does not say
		return "listed but not refused, because no route outside shadow has the limit"
	case len(l.ShadowedOn) > 0:
		return "banned, but not on these routes in shadow: " + strings.Join(l.ShadowedOn, ", ")
	}
	return "banned"
}
