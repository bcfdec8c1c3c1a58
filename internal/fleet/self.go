package fleet

import (
	"crypto/rand"
	"os"
	"strings"
	"time"
)

// Self tells this run of a gateway from the others in its fleet.
type Self struct {
	ID, Host string
	Started  time.Time
}

// NewSelf gives a gateway that starts now a random id.
func NewSelf() Self {
	host, _ := os.Hostname() // without a host name, the id is enough
	return Self{ID: strings.ToLower(rand.Text()[:8]), Host: host, Started: time.Now()}
}

// Mode says whether Redis is turning losers away before they reach the ledger.
type Mode string

// The modes.
const (
	RedisMode  Mode = "redis"
	DBLockMode Mode = "db_lock"
)
