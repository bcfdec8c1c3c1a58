// Package certificate keeps the TLS certificates of the two listeners current while the gateway runs.
//
// A renewed pair of files is served without a restart, and a broken one never replaces a good one. Start with Set.
package certificate

import (
	"go.uber.org/zap"

	"github.com/stockgate/stockgate/internal/config"
	"github.com/stockgate/stockgate/internal/fleet"
)

// Set has the certificates of both listeners.
type Set struct{ Buyers, Operators Listener }

// Change is a listener's files as a config names them, read and not yet taken.
type Change struct {
	to    *Listener
	files *config.ListenerTLS
	read  parsedPair
}

// Prepare reads the pairs that a config names; either may be nil. A bad one is an error, unless it is in files that are already being served from:
// a renewal that is half done must not hold up a reload.
func (cs *Set) Prepare(buyers, operators *config.ListenerTLS) (changes []Change, err error) {
	var problems config.Problems
	add := func(c *Listener, files *config.ListenerTLS) {
		if files == nil {
			return
		}
		read := readPair(files).parse()
		known := c.files != nil && c.files.CertFile == files.CertFile && c.files.KeyFile == files.KeyFile
		if problem := read.problem(); problem != "" && !known {
			problems = append(problems, files.Problem(problem))
		}
		changes = append(changes, Change{c, files, read})
	}
	add(&cs.Buyers, buyers)
	add(&cs.Operators, operators)
	if len(problems) > 0 {
		return nil, problems
	}
	return changes, nil
}

func Use(changes []Change, log *zap.Logger) {
	for _, change := range changes {
		change.to.files, change.to.taken = change.files, change.read
		change.to.serveIfValid(log)
	}
}

// serveIfValid serves the pair last taken if it is fit, and otherwise shows why not. Time alone can change the answer.
func (c *Listener) serveIfValid(log *zap.Logger) {
	if problem := c.taken.problem(); problem != "" {
		c.problem.Store(new(c.files.Problem(problem)))
		return
	}
	c.problem.Store(nil)
	next := c.taken.pair
	if old := c.serving.Swap(next); old != nil && !old.Leaf.Equal(next.Leaf) {
		log.Info("serving a new certificate", zap.String("file", c.files.CertFile), zap.Time("expires", next.Leaf.NotAfter))
	}
}

// refresh waits until the files have stopped changing, because a half-written chain can look valid.
func (c *Listener) refresh(log *zap.Logger) {
	if c.files == nil {
		return
	}
	if now := readPair(c.files); now != c.seen {
		c.seen, c.agreed = now, 0
	} else if c.agreed++; c.agreed >= stableReads && now != c.taken.pemFiles {
		c.taken = now.parse()
	}
	c.serveIfValid(log)
}

// Warnings has a line for each listener whose files are not fit to serve.
func (cs *Set) Warnings() (lines []string) {
	for _, c := range []*Listener{&cs.Buyers, &cs.Operators} {
		if problem := c.problem.Load(); problem != nil {
			warning := *problem
			warning.Warning = true
			lines = append(lines, warning.String())
		}
	}
	return lines
}

// Alarms has one for both listeners, since alarms are told apart by kind.
func (cs *Set) Alarms() []fleet.Alarm {
	message := ""
	for _, c := range []*Listener{&cs.Buyers, &cs.Operators} {
		if problem := c.problem.Load(); problem != nil {
			message += " " + problem.Key + ": " + problem.Message + "."
		}
	}
	if message == "" {
		return nil
	}
	return []fleet.Alarm{{Kind: "certificate", Message: "The last good certificate is still served." + message}}
}

// Refresh reads both listeners' files again. Call it at a steady pace, and never during Prepare or Use.
func (cs *Set) Refresh(log *zap.Logger) {
	cs.Buyers.refresh(log)
	cs.Operators.refresh(log)
}

// stableReads is how many further reads must agree before a changed file counts: its writer may not have finished.
const stableReads = 3
