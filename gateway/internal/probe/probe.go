// Package probe tries each server that a config names, for check --connect. It changes no data. Start with Run.
package probe

import (
	"context"
	"errors"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
)

const (
	// Timeout bounds one Run, and each read of the ledger by check and explain.
	Timeout   = 10 * time.Second
	maxProbes = 64 // at once
)

// probe tries one thing that the file names. It gives up when its context ends.
type probe func(context.Context) Finding

// Finding is the result of a probe. Keys lead to the value in the file that it is about.
type Finding struct {
	Keys            []string
	Message         string
	Failed, Warning bool
}

func passed(message string, keys ...string) Finding { return Finding{Keys: keys, Message: message} }

func Failure(cause error, fix string, keys ...string) Finding {
	if errors.Is(cause, context.DeadlineExceeded) {
		cause = errors.New("no answer in time")
	}
	oneLine := strings.Join(strings.Fields(cause.Error()), " ")
	return Finding{Keys: keys, Message: oneLine + "; " + fix, Failed: true}
}

// Run tries every server of the targets, several at a time.
func Run(ctx context.Context, targets Targets) []Finding {
	probes := probesOf(targets)
	ctx, cancel := context.WithTimeout(ctx, Timeout)
	defer cancel()
	findings := make([]Finding, len(probes))
	var running errgroup.Group
	running.SetLimit(maxProbes)
	for i, try := range probes {
		running.Go(func() error {
			findings[i] = try(ctx)
			return nil
		})
	}
	_ = running.Wait() // a failure is a finding
	return findings
}
