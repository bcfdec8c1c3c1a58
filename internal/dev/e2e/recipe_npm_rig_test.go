package e2e

import (
	"bufio"
	"database/sql"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"

	"github.com/stockgate/stockgate/internal/dev/testenv"
)

// The tests of the Vendure and Medusa recipes run against a stand-in, or with make shops against the real shop. The
// steps are the same, which is what keeps each stand-in true to its shop.
const (
	// shopsVariable names the folder in which make shops has installed the shops.
	shopsVariable = "STOCKGATE_SHOPS"

	// The items of each shop. The sale has 5 of the first and 2 of the second. The shop itself limits only the last.
	npmLaunch, npmOtherSize, npmOrdinary, npmBare = "1001", "1002", "2002", "3003"

	npmOrigin = "https://www.shop.example"
	npmBuyers = 40
)

// npmRig is a shop on PostgreSQL, with a gateway that serves its committed recipe.
type npmRig struct {
	*gateway
	name, shopAddr string
	db             *sql.DB
	env            []string // for the recipe
}

func shopsAreReal() bool { return os.Getenv(shopsVariable) != "" }

// inParallelUnlessReal keeps two real shops from disturbing each other's figures.
func inParallelUnlessReal(t *testing.T) {
	if !shopsAreReal() {
		t.Parallel()
	}
}

func startNPMShop(t *testing.T, name string, standIn func(*npmRig) http.Handler, env ...string) *npmRig {
	t.Helper()
	inParallelUnlessReal(t)
	dbURL := testenv.StartPostgres(t).NewDatabase(t)
	config, err := pgx.ParseConfig(dbURL)
	must(t, err)
	r := &npmRig{
		gateway: &gateway{t: t, addr: testenv.FreeAddr(t), adminAddr: testenv.FreeAddr(t), dir: t.TempDir()},
		name:    name, db: stdlib.OpenDB(*config),
	}
	t.Cleanup(func() { _ = r.db.Close() })
	if shopsAreReal() {
		r.startRealShop(dbURL)
	} else {
		r.shopAddr = strings.TrimPrefix(serve(t, standIn(r).ServeHTTP), "http://")
	}

	text, err := os.ReadFile(filepath.Join(moduleRoot, "configs", name+".yaml"))
	must(t, err)
	small := strings.NewReplacer(`"1001": {total: 100}`, `"1001": {total: 5}`, `"1002": {total: 100}`, `"1002": {total: 2}`)
	must(t, os.WriteFile(filepath.Join(r.dir, "gateway.yaml"), []byte(small.Replace(string(text))), 0o600))
	r.env = append(env, "ADMIN_TOKEN="+adminToken, "SHOP_URL=http://"+r.shopAddr, "SHOP_DB="+dbURL, "SHOP_ORIGIN="+npmOrigin,
		"LISTEN="+r.addr, "ADMIN_LISTEN="+r.adminAddr, "POLL_EVERY=100ms")
	r.serve()
	return r
}

func (r *npmRig) serve() {
	r.launch(r.command("serve"))
	r.awaitStart()
}

// opensRoom uncomments the recipe's waiting room.
func (r *npmRig) opensRoom() {
	r.stop()
	path := filepath.Join(r.dir, "gateway.yaml")
	text, err := os.ReadFile(path)
	must(r.t, err)
	must(r.t, os.WriteFile(path, []byte(strings.ReplaceAll(string(text), "#+ ", "")), 0o600))
	r.serve()
}

func (r *npmRig) command(name string, args ...string) *exec.Cmd {
	cmd := command(r.t, r.dir, append([]string{name, "-c", "gateway.yaml"}, args...)...)
	cmd.Env = append(cmd.Env, r.env...)
	return cmd
}

func (r *npmRig) startRealShop(dbURL string) {
	r.shopAddr = testenv.FreeAddr(r.t)
	_, port, _ := strings.Cut(r.shopAddr, ":")
	dir := os.Getenv(shopsVariable)
	cmd := exec.Command(filepath.Join(dir, "node_modules", ".bin", "node"), "shop.js")
	cmd.Dir, cmd.Env = filepath.Join(dir, r.name), append(os.Environ(), "PORT="+port, "DATABASE_URL="+dbURL, "TZ=UTC")
	shop := testenv.StartProcess(r.t, cmd)
	for giveUp := time.Now().Add(10 * time.Minute); !strings.Contains(shop.Output(), "the shop is ready"); time.Sleep(time.Second) {
		if shop.Exited() || time.Now().After(giveUp) {
			r.t.Fatalf("%s did not start", r.name)
		}
	}
}

// text runs a statement, and gives the first value that it returns, if any. It may be called from a handler.
func (r *npmRig) text(statement string, args ...any) string {
	var value sql.NullString
	rows, err := r.db.QueryContext(r.t.Context(), statement, args...)
	if err == nil {
		defer rows.Close()
		if rows.Next() {
			err = rows.Scan(&value)
		} else {
			err = rows.Err()
		}
	}
	if err != nil && r.t.Context().Err() == nil {
		r.t.Errorf("%s: %v", statement, err)
	}
	return value.String
}

// rehearses runs the recipe's script, and calls cancel with the order that the command asks to have cancelled.
func (r *npmRig) rehearses(cancel func(orderID string), env ...string) {
	r.t.Helper()
	script, err := filepath.Abs(filepath.Join(moduleRoot, "configs", "rehearse", r.name+".yaml"))
	must(r.t, err)
	cmd := r.command("rehearse", "--buyers", strconv.Itoa(npmBuyers), "--yes", "--cancel", script)
	cmd.Env = append(cmd.Env, env...)
	output, err := cmd.StdoutPipe()
	must(r.t, err)
	cmd.Stderr = cmd.Stdout
	must(r.t, cmd.Start())
	defer func() { _ = cmd.Process.Kill() }()
	asks := regexp.MustCompile(`Cancel order (\S+) at the shop`)
	for lines := bufio.NewScanner(output); lines.Scan(); {
		r.t.Log(lines.Text())
		if found := asks.FindStringSubmatch(lines.Text()); found != nil {
			cancel(found[1])
		}
	}
	must(r.t, cmd.Wait())
}

// racesBare has 40 buyers prepare, and then order at once with no gateway.
func (r *npmRig) racesBare(prepare func(email string) (order func()), ordered func(sku string) string) {
	const atOnce = 8
	orders := make([]func(), npmBuyers)
	var all sync.WaitGroup
	for first := range atOnce {
		all.Go(func() {
			for i := first; i < npmBuyers; i += atOnce {
				orders[i] = prepare(fmt.Sprintf("bare%d@buyer.example", i))
			}
		})
	}
	all.Wait()
	if r.t.Failed() {
		return
	}
	for _, order := range orders {
		all.Go(order)
	}
	all.Wait()
	r.t.Logf("With no gateway, %s took %s orders from %d buyers for 5 units.", r.name, ordered(npmBare), npmBuyers)
}

// isRefusedWith checks for a refusal with a message at the given path, which a storefront on another origin may read.
func (r reply) isRefusedWith(reason, path string) {
	r.t.Helper()
	r.expect(r.outcome() == reason && r.at(path) != "", "the refusal "+reason+" with "+path)
	r.expect(r.header.Get("Access-Control-Allow-Origin") == npmOrigin, "a reply that the storefront may read")
}

// at gives the text at a dotted path in the reply's JSON, or "".
func (r reply) at(path string) string {
	value := json.RawMessage(r.body)
	for key := range strings.SplitSeq(path, ".") {
		var object map[string]json.RawMessage
		var list []json.RawMessage
		if i, err := strconv.Atoi(key); err == nil && json.Unmarshal(value, &list) == nil && i < len(list) {
			value = list[i]
			continue
		}
		_ = json.Unmarshal(value, &object) // anything else has no members
		value = object[key]
	}
	return strings.Trim(string(value), `"`)
}

// has checks that the reply has a value at the path, and returns it.
func (r reply) has(path string) string {
	r.t.Helper()
	return r.expect(r.at(path) != "", "a reply with "+path).at(path)
}
