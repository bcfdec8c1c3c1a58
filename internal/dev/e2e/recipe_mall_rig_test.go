package e2e

import (
	"crypto/hmac"
	"database/sql"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"hash"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/go-sql-driver/mysql"

	"github.com/stockgate/stockgate/internal/dev/testenv"
	"github.com/stockgate/stockgate/internal/sqlurl"
)

const (
	mallOrigin = "https://m.shop.example"
	mallStock  = 5
	// mallExpiry is in the year 2100.
	mallExpiry = 4102444800
)

func TestTheRecipesForMallLitemallAndCRMEB(t *testing.T) {
	t.Parallel()
	server := testenv.StartMariaDB(t)
	for name, test := range map[string]func(*testing.T, *testenv.Database){"mall": mallRecipe, "litemall": litemallRecipe, "crmeb": crmebRecipe} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, server)
		})
	}
}

// mallRig is what the stand-ins for mall, litemall and CRMEB share. They keep no stock: any order too many would be taken.
type mallRig struct {
	*gateway
	db    *sql.DB
	dbURL string
	// env has the variables that the recipe reads.
	env []string
	// beforeOrder, if set, runs when an order has reached the shop and its cart is not yet read.
	beforeOrder atomic.Pointer[func()]
	// losesReply makes the next order fail after its commit.
	losesReply atomic.Bool
}

func newMallRig(t *testing.T, server *testenv.Database, tables ...string) *mallRig {
	t.Helper()
	r := &mallRig{
		gateway: &gateway{t: t, addr: testenv.FreeAddr(t), adminAddr: testenv.FreeAddr(t), dir: t.TempDir()},
		dbURL:   server.NewDatabase(t),
	}
	config, err := sqlurl.MySQL(r.dbURL)
	must(t, err)
	connector, err := mysql.NewConnector(config)
	must(t, err)
	r.db = sql.OpenDB(connector)
	t.Cleanup(func() { _ = r.db.Close() })
	for _, table := range tables {
		r.exec("CREATE TABLE " + table)
	}
	return r
}

// open serves the committed recipe, with a small stock and shorter waits.
func (r *mallRig) open(recipe, secret string, shop http.HandlerFunc) {
	r.t.Helper()
	text, err := os.ReadFile(filepath.Join(moduleRoot, "configs", recipe+".yaml"))
	must(r.t, err)
	edits := strings.NewReplacer("total: 100", fmt.Sprint("total: ", mallStock), "wait: 5s", "wait: 1s")
	must(r.t, os.WriteFile(filepath.Join(r.dir, "gateway.yaml"), []byte(edits.Replace(string(text))), 0o600))
	cmd := command(r.t, r.dir, "serve", "-c", "gateway.yaml")
	cmd.Env = append(cmd.Env, "ADMIN_TOKEN="+adminToken, "SHOP_URL="+serve(r.t, shop), "SHOP_DB="+r.dbURL,
		"SHOP_ORIGIN="+mallOrigin, "JWT_SECRET="+secret, "LISTEN="+r.addr, "ADMIN_LISTEN="+r.adminAddr, "POLL_EVERY=100ms")
	r.env = cmd.Env
	r.launch(cmd)
	r.awaitStart()
}

// exec gives the id of the row that it inserts. Like numbers, it may be called from a handler.
func (r *mallRig) exec(statement string, args ...any) int {
	result, err := r.db.ExecContext(r.t.Context(), statement, args...)
	if err != nil {
		r.t.Errorf("%s: %v", statement, err)
		return 0
	}
	id, _ := result.LastInsertId() // this driver always has one
	return int(id)
}

func (r *mallRig) numbers(query string, args ...any) (column []int) {
	rows, err := r.db.QueryContext(r.t.Context(), query, args...)
	if err != nil {
		r.t.Errorf("%s: %v", query, err)
		return nil
	}
	defer rows.Close()
	for rows.Next() && err == nil {
		var n int
		err = rows.Scan(&n)
		column = append(column, n)
	}
	if err != nil || rows.Err() != nil {
		r.t.Errorf("%s: %v, %v", query, err, rows.Err())
	}
	return column
}

func (r *mallRig) orderArrives() {
	if pause := r.beforeOrder.Swap(nil); pause != nil {
		(*pause)()
	}
}

// keepsTheCartStill checks that changes sent while an order is at the shop are refused.
func (r *mallRig) keepsTheCartStill(order call, changes ...call) reply {
	r.t.Helper()
	arrived, resume := make(chan struct{}), make(chan struct{})
	goOn := sync.OnceFunc(func() { close(resume) })
	defer goOn()
	pause := func() { close(arrived); <-resume }
	r.beforeOrder.Store(&pause)
	ordered := r.begin(order)
	testenv.Eventually(r.t, "the order reaches the shop", func() bool { return r.beforeOrder.Load() == nil })
	<-arrived
	var waits []func() reply
	for _, change := range changes {
		waits = append(waits, r.begin(change))
	}
	for _, wait := range waits {
		got := wait()
		got.expect(got.outcome() == "in_progress", "a cart change to wait for the order")
	}
	goOn()
	return ordered()
}

// refuses checks for a refusal that a front end on another origin can read.
func (r *mallRig) refuses(c call, reason, inBody string) {
	r.t.Helper()
	got := r.send(c.with("Origin", mallOrigin)).hasStatus(200)
	got.expect(got.outcome() == reason, "the refusal "+reason)
	got.expect(json.Valid([]byte(got.body)) && strings.Contains(got.body, inBody), "JSON with "+inBody)
	got.expect(got.header.Get("Access-Control-Allow-Origin") == mallOrigin, "a reply that the front end may read")
}

// mallToken signs a JWT by hand, so that the gateway's library is not its own witness.
func mallToken(algorithm string, digest func() hash.Hash, key []byte, claims string) string {
	encode := base64.RawURLEncoding.EncodeToString
	signed := encode(fmt.Appendf(nil, `{"alg":%q}`, algorithm)) + "." + encode([]byte(claims))
	mac := hmac.New(digest, key)
	mac.Write([]byte(signed))
	return signed + "." + encode(mac.Sum(nil))
}

// mallFields reads a JSON object as Jackson does: names match exactly, and the last of a name counts.
func mallFields(r *http.Request) (fields map[string]json.RawMessage) {
	_ = json.NewDecoder(r.Body).Decode(&fields) // a body that is no object has no fields
	return fields
}
