package demo

import (
	"encoding/json"
	"io"
	"time"
)

const (
	modeRedis = "redis"
	modeMixed = "mixed"
)

// Report is what --json prints.
type Report struct {
	Stock       int `json:"stock"`
	Buyers      int `json:"buyers"`
	Connections int `json:"connections"`
	// Mode is what the gateway said before and after the crowd: redis, db_lock, or mixed if the two differ.
	Mode string `json:"mode"`
	// LedgerClaims counts the claims that got past memory and Redis.
	LedgerClaims int    `json:"ledger_claims"`
	Direct       Result `json:"direct"`
	Gated        Result `json:"gated"`
	Race         *Race  `json:"race,omitempty"`
	Kept         *Kept  `json:"kept,omitempty"`
}

// Result is one sale: the shop's own counts, then what the buyers saw.
type Result struct {
	totals
	Won      int     `json:"won"`
	Refused  int     `json:"refused"`
	Failed   int     `json:"failed"`
	MedianMS float64 `json:"p50_ms"`
	P99MS    float64 `json:"p99_ms"`
	TookMS   float64 `json:"took_ms"`
	// Failure is what one of the failed buyers got.
	Failure string `json:"failure,omitempty"`
}

// Kept says where to find what --keep leaves up.
type Kept struct {
	Shop    string `json:"shop"`
	Gateway string `json:"gateway"`
	Admin   string `json:"admin"`
	Token   string `json:"token"`
	Sale    string `json:"sale"`
	// Dashboard is a link that signs in.
	Dashboard string `json:"dashboard"`
	// Line is a page behind a waiting room.
	Line string `json:"line"`
}

func newResult(b totals, e crowdResult) Result {
	r := Result{
		totals: b, Won: e.won, Refused: e.refused, Failed: e.failed,
		MedianMS: milliseconds(e.wait(50)), P99MS: milliseconds(e.wait(99)), TookMS: milliseconds(e.took),
	}
	if e.failure != nil {
		r.Failure = e.failure.Error()
	}
	return r
}

func milliseconds(d time.Duration) float64 { return float64(d.Microseconds()) / 1000 }

func (r Report) writeJSON(out io.Writer) error {
	encoder := json.NewEncoder(out)
	encoder.SetIndent("", "  ")
	return encoder.Encode(r)
}
