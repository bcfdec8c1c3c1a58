package demo

import (
	"context"
	"crypto/rand"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"text/template"
	"time"

	"github.com/stockgate/stockgate/gateway"
	"github.com/stockgate/stockgate/internal/config"
)

//go:embed stockgate.yaml.tmpl
var configTemplate string

// redisTimeout lets a gateway that missed Redis at its start try once more.
const redisTimeout = 3 * time.Second

// gate is the real gateway, run in this process.
type gate struct {
	url, adminURL, token, sale string

	cancel context.CancelFunc
	exited chan struct{}
	err    error // set before exited closes
}

// settings fill in configTemplate.
type settings struct {
	Token, Redis, Shop, Sale string
	ShopWorkers              int
	Items                    map[string]int
}

// startGate puts a gateway in front of the shop, with its config and ledger in dir, and waits until it is ready.
func startGate(ctx context.Context, dir, shopURL, redisURL string, items map[string]int) (*gate, error) {
	s := settings{
		Token: rand.Text(), Redis: redisURL, Shop: shopURL, ShopWorkers: shopWorkers, Items: items,
		Sale: "demo-" + strings.ToLower(rand.Text()[:10]), // runs that share a Redis must not share keys
	}
	var text strings.Builder
	if err := template.Must(template.New("config").Parse(configTemplate)).Execute(&text, s); err != nil {
		return nil, fmt.Errorf("writing the demo's config: %w", err)
	}
	g, err := runGate(ctx, dir, s.Token, text.String())
	if err != nil {
		return nil, err
	}
	g.sale = s.Sale
	if redisURL != "" {
		// A Redis that never answers is no error: the gateway does without, and the report says so.
		_ = await(ctx, redisTimeout, g.exited, func() bool { now, _ := g.status(ctx); return now.Mode == modeRedis })
	}
	return g, nil
}

// runGate writes the config into dir, runs a gateway on it, and waits for its ledger. The config has the admin token.
func runGate(ctx context.Context, dir, token, text string) (*gate, error) {
	path := filepath.Join(dir, "stockgate.yaml")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil { // it holds the token, and may hold Redis's password
		return nil, fmt.Errorf("writing the demo's config: %w", err)
	}
	loaded, err := gateway.Load(path)
	if problems, ok := errors.AsType[config.Problems](err); ok {
		for _, problem := range problems {
			if problem.Key == "redis.url" { // its position is in a temporary file
				return nil, fmt.Errorf("--redis: %s", problem.Message)
			}
		}
	}
	if err != nil {
		return nil, fmt.Errorf("the gateway did not start: %w", err)
	}

	// Only stop ends the gateway: on Ctrl-C the crowd stops first.
	running, cancel := context.WithCancel(context.WithoutCancel(ctx))
	g := &gate{token: token, cancel: cancel, exited: make(chan struct{})}
	go func() { g.err = loaded.Run(running); close(g.exited) }()
	select {
	case <-loaded.Ready():
		g.url, g.adminURL = "http://"+loaded.Addr(), "http://"+loaded.AdminAddr()
	case <-g.exited:
		cancel()
		return nil, fmt.Errorf("the gateway did not start: %w", g.err)
	}
	// On a slow disk the gateway listens before its ledger is ready. If that lasts, the report shows the refusals.
	_ = await(ctx, startTimeout, g.exited, func() bool { now, _ := g.status(ctx); return now.Ledger.Up })
	return g, nil
}

func (g *gate) stop() {
	g.cancel()
	<-g.exited
}

// wait returns nil when ctx ends, and an error if the gateway stops first.
func (g *gate) wait(ctx context.Context) error {
	select {
	case <-ctx.Done():
		return nil
	case <-g.exited:
		return errors.Join(errors.New("the gateway stopped"), g.err)
	}
}

// gateStatus is what the demo reads of the admin API's status.
type gateStatus struct {
	Mode   string `json:"mode"`
	Ledger struct {
		Up     bool `json:"up"`
		Claims int  `json:"claims"`
	} `json:"ledger"`
	Rooms map[string]struct {
		Waiting int `json:"waiting"`
	} `json:"rooms"`
}

func (g *gate) status(ctx context.Context) (status gateStatus, err error) {
	err = g.call(ctx, http.MethodGet, g.adminURL+"/api/v1/status", "", &status)
	return status, err
}

// call sends a request with the admin token, and reads the JSON of its answer.
func (g *gate) call(ctx context.Context, method, url, body string, into any) error {
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	req, err := http.NewRequestWithContext(ctx, method, url, strings.NewReader(body))
	if err != nil {
		return err
	}
	req.Header.Set("Authorization", "Bearer "+g.token)
	req.Close = true
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return fmt.Errorf("calling the gateway: %w", err)
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		return fmt.Errorf("the gateway answered %s %s with %s", method, req.URL.Path, resp.Status)
	}
	return json.NewDecoder(resp.Body).Decode(into)
}
