package testenv

import (
	"strconv"
	"strings"
	"testing"
)

// Cluster is three masters with a third of the slots each, and no replicas.
// While one is dead the others go on serving.
type Cluster struct{ Nodes [3]*Redis }

// StartCluster waits until every node serves. The args are added to each node's command line.
func StartCluster(t testing.TB, args ...string) *Cluster {
	t.Helper()
	const slots = 16384
	c := &Cluster{}
	var busPorts [len(c.Nodes)]string
	for i := range c.Nodes {
		_, busPorts[i], _ = strings.Cut(FreeAddr(t), ":")
		node := StartRedis(t, append([]string{
			"--cluster-enabled", "yes", "--cluster-port", busPorts[i], "--cluster-require-full-coverage", "no",
		}, args...)...)
		node.Do("CLUSTER", "SET-CONFIG-EPOCH", strconv.Itoa(i+1))
		node.Do("CLUSTER", "ADDSLOTSRANGE", strconv.Itoa(i*slots/len(c.Nodes)), strconv.Itoa((i+1)*slots/len(c.Nodes)-1))
		for j, earlier := range c.Nodes[:i] {
			host, port, _ := strings.Cut(earlier.addr, ":")
			node.Do("CLUSTER", "MEET", host, port, busPorts[j])
		}
		c.Nodes[i] = node
	}
	for _, node := range c.Nodes {
		Eventually(t, "the cluster to form", func() bool {
			info := node.Do("CLUSTER", "INFO")
			return strings.Contains(info, "cluster_state:ok") && strings.Contains(info, "cluster_slots_ok:16384")
		})
	}
	return c
}
