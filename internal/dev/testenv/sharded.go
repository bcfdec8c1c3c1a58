package testenv

import (
	"strings"
	"testing"
)

// StartShardedRedis starts what a cloud's sharded Redis looks like from outside: one address, which
// does not say that it is a cluster and refuses a call whose keys are in different slots.
func StartShardedRedis(t testing.TB) *Redis {
	t.Helper()
	const hidden = "hidden-cluster"
	r := StartRedis(t, "--cluster-enabled", "yes", "--cluster-port", portOf(FreeAddr(t)), "--rename-command", "CLUSTER", hidden)
	r.Do(hidden, "ADDSLOTSRANGE", "0", "16383")
	Eventually(t, "the slots to be served", func() bool { return strings.Contains(r.Do(hidden, "INFO"), "cluster_state:ok") })
	return r
}
