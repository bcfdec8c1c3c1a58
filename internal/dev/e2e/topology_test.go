package e2e

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"math/big"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stockgate/stockgate/internal/dev/testenv"
)

const (
	redisPassword = "redis-secret-1"
	quickBreaker  = "timeout: 500ms, breaker: {failures: 3, open_for: 200ms}"
)

// grantDocumentedACL makes the manual's user, with the additions of one row of its table.
func grantDocumentedACL(t *testing.T, row string, servers ...*testenv.Redis) {
	t.Helper()
	page, err := os.ReadFile(moduleRoot + "/docs/install/redis.md")
	must(t, err)
	acl := regexp.MustCompile(`(?m)^ACL SETUSER .*`).FindString(string(page))
	if row != "" {
		acl += " " + regexp.MustCompile(`(?m)^\| ` + row + " \\| `(.*)`").FindStringSubmatch(string(page))[1]
	}
	for _, server := range servers {
		server.Do(strings.Fields(strings.NewReplacer("PASSWORD", redisPassword, `\`, "").Replace(acl))...)
	}
}

// isRefusedByRedis empties an item's counters behind the ledger's back. The ledger has units, so only Redis can say
// sold_out; a sync that came first lets the order win, hence the repeats.
func (g *gateway) isRefusedByRedis(sku string, order func(buyer string) call, servers ...*testenv.Redis) {
	g.t.Helper()
	becomes(g.t, "Redis's answer for "+sku, func() string {
		for _, server := range servers {
			for key := range strings.FieldsSeq(server.Do("KEYS", "stockgate:{launch:"+sku+"}:counter")) {
				server.Do("SET", key, "0 999999999", "PX", "1000")
				return g.send(order(rand.Text())).outcome()
			}
		}
		return "no counter"
	}, "sold_out")
	if g.counts(sku).Available == 0 {
		g.t.Errorf("%s is really sold out, so the refusal shows nothing", sku)
	}
}

func (g *gateway) tellsOf(mistake string) {
	g.t.Helper()
	testenv.Eventually(g.t, "the status and the log to say: "+mistake, func() bool {
		return strings.Contains(fmt.Sprint(g.status().Alarms), mistake) && strings.Contains(g.Output(), mistake)
	})
	if strings.Contains(fmt.Sprint(g.status(), g.Output()), "redis-secret") {
		g.t.Error("a password is shown")
	}
}

func TestASentinelFailoverInMidSaleGivesExactlyTheStock(t *testing.T) {
	t.Parallel()
	redis, shop := testenv.StartSentinel(t), startShop(t)
	grantDocumentedACL(t, "Sentinel", redis.Servers[:]...)
	redis.Watcher.Do("ACL", "SETUSER", "asker", "on", ">redis-secret-2", "&*", "+@all")
	g := startGateway(t, shop.upstream("timeout: 60s"), sqliteLedger, buyerByHeader, orderRoutes,
		`sales: {launch: {per_buyer: 1, items: {"1001": {total: 100}, "1002": {total: 1000}}}}`,
		fmt.Sprintf(`redis: {url: "redis://stockgate:%s@%s", addresses: [%q], sentinel: {master: %s, user: asker, password: redis-secret-2}, %s}`,
			redisPassword, testenv.FreeAddr(t), redis.Watcher.Addr(), testenv.SentinelMaster, quickBreaker)) // the first sentinel is down
	g.reachesMode("redis")

	resume := shop.stallsFrom(20)
	outcomes := buyers("buyer", 2000, 30).beginRush(g)
	shop.awaits(20)
	old := redis.Master()
	old.Kill()
	g.reachesMode("db_lock")
	g.send(order("meanwhile", "1002", 2)).isRefused("buyer_limit")
	if c := g.counts("1001"); c.Available == 0 {
		t.Errorf("the fault came after the sale: %+v", c)
	}
	resume()

	equal(t, "the outcomes", fmt.Sprint(outcomes()), fmt.Sprint(tally{won: 100, "sold_out": 1900}))
	shop.saw(100)
	g.hasCounts("1001", counts{Total: 100, Sold: 100})
	g.agreesWith(shop)
	g.reachesMode("redis")
	testenv.Eventually(t, "the sentinel to name the replica", func() bool { return redis.Master() != old })
	g.isRefusedByRedis("1002", func(buyer string) call { return order(buyer, "1002", 1) }, redis.Master())
}

func TestAClusterRefusesOnEveryNodeAndOutlivesOne(t *testing.T) {
	t.Parallel()
	nodes := testenv.StartCluster(t).Nodes[:]
	grantDocumentedACL(t, "Cluster", nodes...)
	skus, items := []string{"1", "2", "3", "4", "5", "6"}, `a: {total: 40}, b: {total: 30, shards: 4}`
	for _, sku := range skus {
		items += fmt.Sprintf(", %q: {total: 1000}", sku)
	}
	g, shop := openSale(t, "sales: {launch: {items: {"+items+"}}}",
		`limits: {fleet: {by: buyer, rate: 10/h, burst: 10, shared: true}}`,
		strings.Replace(cartRoutes, "[stock_check,", "[{limit: fleet}, stock_check,", 1),
		fmt.Sprintf(`redis: {url: "redis://stockgate:%s@%s", addresses: [%q], %s}`, redisPassword, nodes[0].Addr(), nodes[1].Addr(), quickBreaker))
	g.reachesMode("redis")

	g.answers(crowd{300, 20, func(i int) call { return cart(fmt.Sprint("pair-", i), line{"a", 1}, line{"b", 1}) }},
		tally{won: 30, "sold_out": 270})
	g.hasCounts("a", counts{Total: 40, Available: 10, Sold: 30})
	for _, sku := range skus {
		g.isRefusedByRedis(sku, func(buyer string) call { return cart(buyer, line{sku, 1}) }, nodes...)
	}
	g.isRefusedByRedis("6", func(buyer string) call { return cart(buyer, line{"1", 1}, line{"6", 1}) }, nodes...)
	for i, node := range nodes {
		testenv.Eventually(t, fmt.Sprint("a counter on node ", i), func() bool { return node.Do("KEYS", "stockgate:{launch:?}:counter") != "" })
		if node.Do("KEYS", "stockgate:{limit-*") == "" {
			t.Errorf("node %d has no bucket of the shared limit", i)
		}
		if stats := node.Do("INFO", "errorstats"); strings.Contains(stats, "CROSSSLOT") || strings.Contains(stats, "NOPERM") {
			t.Errorf("node %d refused calls:\n%s%s", i, stats, node.Do("ACL", "LOG"))
		}
	}
	if strings.Contains(g.Output(), "refused the call") {
		t.Error("the client refused keys of different slots")
	}

	nodes[2].Freeze()
	everyItem := crowd{120, 20, func(i int) call { return cart(fmt.Sprint("late-", i), line{skus[i%len(skus)], 1}) }}
	outcomes := everyItem.rush(g)
	equal(t, "winners, and those told sold_out by a counter emptied above", outcomes[won]+outcomes["sold_out"], 120)
	g.reachesMode("db_lock")
	g.answers(everyItem, tally{won: 120})
	nodes[2].Thaw()
	g.reachesMode("redis")
	g.agreesWith(shop)
}

func TestTLSWithAnACLUserWorksAndItsMistakesAreTold(t *testing.T) {
	t.Parallel()
	cert, key := selfSigned(t)
	addr := testenv.FreeAddr(t)
	_, port, _ := strings.Cut(addr, ":")
	redis := testenv.StartRedis(t, "--tls-port", port, "--tls-cert-file", cert, "--tls-key-file", key, "--tls-ca-cert-file", cert)
	grantDocumentedACL(t, "", redis)
	shop := startShop(t)
	file := func(tls string) []string {
		return []string{shop.upstream(), sqliteLedger, buyerByHeader, launch(1000, "per_buyer: 1"), orderRoutes,
			fmt.Sprintf(`redis: {url: "rediss://stockgate:%s@%s", tls: {%s}, %s}`, redisPassword, addr, tls, quickBreaker)}
	}
	client := fmt.Sprintf("cert_file: %q, key_file: %q", cert, key)

	g := startGateway(t, file(client)...)
	g.tellsOf("certificate is not trusted")
	g.send(buy("ana")).wins()

	g.configure(file("ca_file: missing.pem")...)
	if r := run(t, g.dir, "check", "-c", "gateway.yaml"); r.code == 0 || !strings.Contains(r.stdout+r.stderr, "redis.tls.ca_file") {
		t.Errorf("check of a missing file gave %+v", r)
	}

	g.restartWith(file(fmt.Sprintf("ca_file: %q, %s", cert, client))...)
	g.reachesMode("redis")
	g.isRefusedByRedis("1001", buy, redis)

	redis.Do("ACL", "SETUSER", "stockgate", "-get")
	g.tellsOf("lacks a permission")
	redis.Do("ACL", "SETUSER", "stockgate", "+get", "resetpass", ">changed")
	redis.Do("CLIENT", "KILL", "USER", "stockgate")
	g.tellsOf("password is wrong")
	g.send(buy("bo")).wins()
	grantDocumentedACL(t, "", redis)
	g.reachesMode("redis")
}

// selfSigned writes one certificate that is the authority, the server's and the client's.
func selfSigned(t *testing.T) (certFile, keyFile string) {
	t.Helper()
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	must(t, err)
	template := &x509.Certificate{
		SerialNumber: big.NewInt(1), Subject: pkix.Name{CommonName: "redis"}, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
		NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(time.Hour), IsCA: true, BasicConstraintsValid: true,
	}
	cert, err := x509.CreateCertificate(rand.Reader, template, template, &key.PublicKey, key)
	must(t, err)
	private, err := x509.MarshalPKCS8PrivateKey(key)
	must(t, err)
	certFile, keyFile = filepath.Join(t.TempDir(), "cert.pem"), filepath.Join(t.TempDir(), "key.pem")
	must(t, os.WriteFile(certFile, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: cert}), 0o600))
	must(t, os.WriteFile(keyFile, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: private}), 0o600))
	return certFile, keyFile
}
