package gateway

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"

	"github.com/stockgate/stockgate/gateway/internal/probe"
	"github.com/stockgate/stockgate/internal/config"
	"github.com/stockgate/stockgate/internal/explain"
	"github.com/stockgate/stockgate/internal/ledger"
	"github.com/stockgate/stockgate/internal/refusal"
	"github.com/stockgate/stockgate/internal/remembered"
	"github.com/stockgate/stockgate/internal/request"
	"github.com/stockgate/stockgate/internal/stock"
	"github.com/stockgate/stockgate/internal/stock/rules"
	"github.com/stockgate/stockgate/internal/token"
	"github.com/stockgate/stockgate/upstream"
)

// ledgerReader is what Explain reads of the ledger.
type ledgerReader struct {
	report *explain.Report
	view   *ledger.View // nil if the ledger is not read
	// unread says why the ledger is not read. It is added to the report when a claim depends on the ledger.
	unread  string
	failure error
}

// preview keeps a view open until close, or the end of ctx.
func (l *ledgerReader) preview(ctx context.Context, cfg *config.Config, connect bool) (*stock.Preview, error) {
	holdsOf := func(buyer string) []rules.Hold { return l.holds(ctx, ledger.HoldQuery{Buyer: buyer}) }
	if cfg.Ledger == nil || !connect {
		l.unread = "The ledger was not read, so the sale counts as untouched; add --connect to read it."
		return stock.NewPreview(salesOf(cfg), nil, nil, holdsOf), nil
	}
	ctx, cancel := context.WithCancel(ctx) //nolint:gosec // on success the view needs it until its parent ends
	defer time.AfterFunc(probe.Timeout, cancel).Stop()
	found, err := ledger.Inspect(ctx, cfg.Ledger.URL)
	if err != nil {
		return nil, fmt.Errorf("cannot read the ledger: %w; check ledger.url, or leave out --connect", err)
	}
	if found.Version == 0 {
		l.unread = "No gateway has made the ledger yet, so the sale counts as untouched."
		return stock.NewPreview(salesOf(cfg), nil, nil, holdsOf), nil
	}
	if l.view, err = ledger.OpenView(ctx, cfg.Ledger.URL); err != nil {
		return nil, err
	}
	overrides, err := l.view.Overrides(ctx)
	if err != nil {
		return nil, fmt.Errorf("cannot read the ledger: %w", err)
	}
	return stock.NewPreview(salesOf(cfg), l.view.Items, overrides, holdsOf), nil
}

func (l *ledgerReader) holds(ctx context.Context, q ledger.HoldQuery) []rules.Hold {
	if l.unread != "" {
		l.report.Notes, l.unread = append(l.report.Notes, l.unread), ""
	}
	if l.view == nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, probe.Timeout)
	defer cancel()
	holds, err := l.view.Holds(ctx, q)
	if err != nil {
		l.failure = fmt.Errorf("cannot read the holds: %w", err)
	}
	return holds
}

func (l *ledgerReader) remembered() *remembered.Store {
	if l.view == nil {
		return remembered.NewView(nil)
	}
	return remembered.NewView(l.view)
}

func (l *ledgerReader) close() {
	if l.view != nil {
		l.view.Close()
	}
}

// shownLookups lists each lookup in the report, and runs it only if it may connect.
type shownLookups struct {
	lookups request.Lookups
	config  map[string]*config.Lookup
	connect bool
	report  *explain.Report
}

func (s *shownLookups) Run(r *request.Request, name string) (request.Rows, refusal.Refusal) {
	if !s.connect {
		s.report.LookupSkipped = true
		s.report.Lookups.Add(name, "not run without --connect")
		return nil, r.RefuseLookup(errors.New("lookups run only with --connect"))
	}
	s.noteWait(r, name)
	rows, refused := s.lookups.Run(r, name)
	if refused.IsSet() {
		s.report.Lookups.Add(name, "failed: %s", cmp.Or(refused.Cause(), string(refused.Reason)))
		return rows, refused
	}
	switch count, err := rows.Len(); {
	case err != nil:
		s.report.Lookups.Add(name, "answered, with no rows that can be read")
	case rows.Absence().Unknown:
		s.report.Lookups.Add(name, "%s", rows.Absence().Why)
	default:
		s.report.Lookups.Add(name, "rows: %d", count)
	}
	return rows, refused
}

// noteWait tells what an explanation cannot try out, because it runs with no other traffic.
func (s *shownLookups) noteWait(r *request.Request, name string) {
	if c := s.config[name]; c.Upstream != "" {
		ahead := "behind orders and with pages"
		if upstream.IsUrgent(r) {
			ahead = "ahead of pages"
		}
		note := fmt.Sprintf("Under load, lookup %s waits for upstream %q %s. That wait counts toward its timeout of %s.", name, c.Upstream, ahead, c.Timeout)
		if !slices.Contains(s.report.Notes, note) {
			s.report.Notes = append(s.report.Notes, note)
		}
	}
}

// shownTokens fetches the key sets when a token first needs them, and only if it may connect.
type shownTokens struct {
	tokens  *token.Set
	connect bool
	fetched bool
	report  *explain.Report
}

func (s *shownTokens) IsCheap(c *config.JWT, text []byte) bool { return s.tokens.IsCheap(c, text) }

func (s *shownTokens) Verify(c *config.JWT, text []byte) ([]byte, refusal.Reason) {
	if c.JWKS != "" && !s.connect {
		s.report.LookupSkipped = true
	} else if c.JWKS != "" && !s.fetched {
		s.fetched = true
		ctx, cancel := context.WithTimeout(context.Background(), probe.Timeout)
		defer cancel()
		if err := s.tokens.Fetch(ctx); err != nil {
			s.report.Notes = append(s.report.Notes, "Cannot fetch "+err.Error())
		}
	}
	return s.tokens.Verify(c, text)
}

// plainLog keeps the warnings, which have the causes that a buyer is never told.
func plainLog(to io.Writer) *zap.Logger {
	encoder := zapcore.NewConsoleEncoder(zapcore.EncoderConfig{MessageKey: "message", ConsoleSeparator: ": "})
	return zap.New(zapcore.NewCore(encoder, zapcore.Lock(zapcore.AddSync(to)), zap.WarnLevel))
}
