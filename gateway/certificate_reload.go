package gateway

import (
	"context"

	"go.uber.org/zap"

	"github.com/stockgate/stockgate/internal/config"
	"github.com/stockgate/stockgate/internal/fleet"
	"github.com/stockgate/stockgate/internal/sleep"
)

// certificates are the two listeners'.
type certificates struct{ buyers, operators certificate }

// pairChange is a listener's files as a config names them, read and not yet taken.
type pairChange struct {
	to    *certificate
	files *config.ListenerTLS
	read  parsedPair
}

// prepare reads the pairs that cfg names. A bad one is an error, unless it is in files that are already being served from:
// a renewal that is half done must not hold up a reload.
func (cs *certificates) prepare(cfg *config.Config) (changes []pairChange, err error) {
	var problems config.Problems
	add := func(c *certificate, files *config.ListenerTLS) {
		if files == nil {
			return
		}
		read := readPair(files).parse()
		known := c.files != nil && c.files.CertFile == files.CertFile && c.files.KeyFile == files.KeyFile
		if problem := read.problem(); problem != "" && !known {
			problems = append(problems, files.Problem(problem))
		}
		changes = append(changes, pairChange{c, files, read})
	}
	add(&cs.buyers, cfg.Server.TLS)
	add(&cs.operators, adminTLS(cfg))
	if len(problems) > 0 {
		return nil, problems
	}
	return changes, nil
}

func adminTLS(cfg *config.Config) *config.ListenerTLS {
	if cfg.Admin == nil {
		return nil
	}
	return cfg.Admin.TLS
}

func takePairs(changes []pairChange, log *zap.Logger) {
	for _, change := range changes {
		change.to.files, change.to.taken = change.files, change.read
		change.to.judge(log)
	}
}

// judge serves the pair last taken if it is fit, and otherwise shows why not. Time alone can change the answer.
func (c *certificate) judge(log *zap.Logger) {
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

// look lets the files stand still first: half of a chain can pass for a whole one.
func (c *certificate) look(log *zap.Logger) {
	if c.files == nil {
		return
	}
	if now := readPair(c.files); now != c.seen {
		c.seen, c.agreed = now, 0
	} else if c.agreed++; c.agreed >= stableReads && now != c.taken.pairReading {
		c.taken = now.parse()
	}
	c.judge(log)
}

// watchCertificates compares content, as watchFile does.
func (g *Gateway) watchCertificates(ctx context.Context) {
	sleep.Every(ctx, watchEvery, func() {
		g.reloads.mu.Lock()
		g.certificates.buyers.look(g.log)
		g.certificates.operators.look(g.log)
		g.reloads.mu.Unlock()
	})
}

// warnings has a line for each listener whose files are not fit to serve.
func (cs *certificates) warnings() (lines []string) {
	for _, c := range []*certificate{&cs.buyers, &cs.operators} {
		if problem := c.problem.Load(); problem != nil {
			warning := *problem
			warning.Warning = true
			lines = append(lines, warning.String())
		}
	}
	return lines
}

// alarms has one for both listeners, since alarms are told apart by kind.
func (cs *certificates) alarms() []fleet.Alarm {
	message := ""
	for _, c := range []*certificate{&cs.buyers, &cs.operators} {
		if problem := c.problem.Load(); problem != nil {
			message += " " + problem.Key + ": " + problem.Message + "."
		}
	}
	if message == "" {
		return nil
	}
	return []fleet.Alarm{{Kind: "certificate", Message: "The last good certificate is still served." + message}}
}
