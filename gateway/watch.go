package gateway

import (
	"context"
	"fmt"
	"os"
	"time"

	"github.com/stockgate/stockgate/internal/config"
	"github.com/stockgate/stockgate/internal/sleep"
)

const (
	watchEvery = 250 * time.Millisecond
	// stableReads is how many further reads must agree before a change counts: its writer may not have finished.
	stableReads = 3
)

// fileText is the file's text at one moment, or why there is none.
type fileText struct {
	text string
	err  error
}

func read(path string) fileText {
	text, err := config.Read(path)
	return fileText{string(text), err}
}

// reread never opens a pipe, which has been used up and could block for ever.
func reread(path string) fileText {
	if isStream(path) {
		return fileText{err: fmt.Errorf("%s: is not a regular file, so it cannot be read again; restart to change the config", path)}
	}
	return read(path)
}

func isStream(path string) bool {
	info, err := os.Stat(path)
	return err == nil && !info.Mode().IsRegular()
}

func (r fileText) same(other fileText) bool {
	return r.text == other.text && (r.err == nil) == (other.err == nil)
}

func (r fileText) parse(path string) (cfg *config.Config, warnings []string, err error) {
	if r.err != nil {
		return nil, nil, r.err
	}
	cfg, problems, err := config.Parse(path, []byte(r.text), os.LookupEnv)
	for _, problem := range problems {
		warnings = append(warnings, problem.String())
	}
	return cfg, warnings, err
}

// watchFile compares content, and not times or events, so it does not matter how the file is replaced.
func (g *Gateway) watchFile(ctx context.Context) {
	r := &g.reloads
	if isStream(r.path) {
		return
	}
	var last fileText
	agreed := 0
	sleep.Every(ctx, watchEvery, func() {
		r.mu.Lock() // taken before the read, so that older text never replaces what another reload has applied
		if now := reread(r.path); !now.same(last) {
			last, agreed = now, 0
		} else if agreed++; agreed >= stableReads && !now.same(r.tried) {
			_, _ = g.reload(now) // it logs and shows the outcome
		}
		r.mu.Unlock()
	})
}

// watchCertificates compares content, as watchFile does.
func (g *Gateway) watchCertificates(ctx context.Context) {
	sleep.Every(ctx, watchEvery, func() {
		g.reloads.mu.Lock()
		g.certificates.Refresh(g.log)
		g.reloads.mu.Unlock()
	})
}
