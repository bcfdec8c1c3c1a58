package ctl

import (
	"context"
	"maps"
	"slices"

	"github.com/stockgate/stockgate/internal/admin"
	"github.com/stockgate/stockgate/internal/fleet"
)

// Names lists what may come next on a command line, given the arguments so far.
type Names func(ctx context.Context, c *Client, args []string) []string

// names has no error to give: a shell that is completing has nowhere to show one.
// It leaves out any name that has control characters.
func names[T any](ctx context.Context, c *Client, what call, pick func(T) []string) []string {
	var answer T
	if _, err := read(ctx, c, what, &answer); err != nil {
		return nil
	}
	found := slices.DeleteFunc(pick(answer), func(name string) bool { return name == "" || escapeControls(name) != name })
	return slices.Compact(slices.Sorted(slices.Values(found)))
}

func each[T any](values []T, name func(T) string) (names []string) {
	for _, v := range values {
		names = append(names, name(v))
	}
	return names
}

// FixedNames offers a fixed list.
func FixedNames(words ...string) Names {
	return func(context.Context, *Client, []string) []string { return slices.Clone(words) }
}

// SaleNames offers the sales.
func SaleNames(ctx context.Context, c *Client, _ []string) []string {
	type sale struct{ Name string }
	return names(ctx, c, get("sales"), func(l struct{ Sales []sale }) []string {
		return each(l.Sales, func(s sale) string { return s.Name })
	})
}

// ItemNames offers the items of the sale that is the first argument.
func ItemNames(ctx context.Context, c *Client, args []string) []string {
	if len(args) == 0 {
		return nil
	}
	return names(ctx, c, get("sales", args[0]), func(s struct{ Items map[string]struct{} }) []string {
		return slices.Collect(maps.Keys(s.Items))
	})
}

// LostGateways offers the ids of the gateways that are lost.
func LostGateways(ctx context.Context, c *Client, _ []string) []string {
	return names(ctx, c, get("status"), func(s status) []string { return each(s.Alarms, func(a fleet.Alarm) string { return a.Gateway }) })
}

// LimitNames offers the limits.
func LimitNames(ctx context.Context, c *Client, _ []string) []string {
	return names(ctx, c, get("limits"), func(l limitList) []string { return each(l.Limits, func(l limit) string { return l.Name }) })
}

// RoomNames offers the waiting rooms.
func RoomNames(ctx context.Context, c *Client, _ []string) []string {
	return names(ctx, c, get("rooms"), func(l roomList) []string { return each(l.Rooms, func(r admin.RoomAnswer) string { return r.Name }) })
}

// RouteNames offers the routes.
func RouteNames(ctx context.Context, c *Client, _ []string) []string {
	return names(ctx, c, get("routes"), func(l routeList) []string { return each(l.Routes, func(r route) string { return r.Name }) })
}

// UpstreamNames offers the upstreams.
func UpstreamNames(ctx context.Context, c *Client, _ []string) []string {
	return names(ctx, c, get("status"), func(s status) []string { return slices.Collect(maps.Keys(s.Upstreams)) })
}

// OverrideNames offers the scope, then the name, then the setting of the overrides in force.
func OverrideNames(ctx context.Context, c *Client, args []string) []string {
	return names(ctx, c, get("overrides"), func(l overrideList) []string {
		return each(l.Overrides, func(o override) string {
			if path := []string{o.Scope, o.Name, o.Setting}; len(args) < len(path) && slices.Equal(path[:len(args)], args) {
				return path[len(args)]
			}
			return ""
		})
	})
}
