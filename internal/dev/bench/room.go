package main

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/redis/rueidis"

	"github.com/stockgate/stockgate/internal/demo/drop"
)

const roomsPath = "/_stockgate/rooms/"

// waitingRoom measures the waiting room against its targets. Each part has its own ledger and gateways.
type waitingRoom struct {
	parts    string
	rounds   int
	verdicts table
}

func (w *waitingRoom) declare(flags *flag.FlagSet) {
	flags.StringVar(&w.parts, "parts", "poll,joins,million,drop", "the parts to run, with commas between")
	flags.IntVar(&w.rounds, "rounds", 5, "repeats of poll, joins and drop")
}

func (w *waitingRoom) part(name string) func(context.Context, *study) error {
	return map[string]func(context.Context, *study) error{"poll": w.poll, "joins": w.joins, "million": w.million, "drop": w.drop}[name]
}

func (w *waitingRoom) check() error {
	for name := range strings.SplitSeq(w.parts, ",") {
		if w.part(name) == nil {
			return fmt.Errorf("there is no part %q; choose from poll, joins, million and drop", name)
		}
	}
	if w.rounds < 1 || w.rounds > 20 {
		return errors.New("-rounds goes from 1 to 20")
	}
	return nil
}

func (w *waitingRoom) measure(ctx context.Context, stockgate string) error {
	fmt.Println(describeMachine(ctx, stockgate))
	w.verdicts.head = []string{"Measure", "Result", "Target", "Verdict"}
	defer w.verdicts.print(os.Stdout)
	for name := range strings.SplitSeq(w.parts, ",") {
		s, err := newStudy(ctx, stockgate)
		if err != nil {
			return err
		}
		s.connections = 256 // a join waits for its commit, so fewer would measure only the disk's delay
		err = w.part(name)(ctx, s)
		s.close()
		if err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	return nil
}

// serveRooms runs a gateway on the rest of a config, or on files/room.yaml if that is empty.
func (s *study) serveRooms(ctx context.Context, ledger, redisPort, config string) (m member, err error) {
	if m.port, err = s.freePort(); err != nil {
		return m, err
	}
	adminPort, err := s.freePort()
	if err != nil {
		return m, err
	}
	m.admin = adminAPI{url: "http://127.0.0.1:" + adminPort + "/api/v1/", token: rand.Text()}
	dir, err := s.configure("room.yaml", m.port)
	if err != nil {
		return m, err
	}
	path := filepath.Join(dir, "room.yaml")
	text := []byte(config)
	if config == "" {
		if text, err = os.ReadFile(path); err != nil {
			return m, err
		}
	}
	text = fmt.Appendf(text, "listen: 127.0.0.1:%s\nadmin: {listen: \"127.0.0.1:%s\", token: %q}\nledger: {url: %q}\n", m.port, adminPort, m.admin.token, ledger)
	if redisPort != "" {
		text = fmt.Appendf(text, "redis: {url: \"redis://127.0.0.1:%s\"}\n", redisPort)
	}
	if err := os.WriteFile(path, text, 0o600); err != nil {
		return m, err
	}
	if m.process, err = s.run(ctx, m.port, s.stockgate, "serve", "-c", path); err != nil {
		return m, err
	}
	return m, eventually(ctx, func() (bool, error) {
		var status struct{ Ledger struct{ Up bool } }
		if err := m.admin.get(ctx, "status", &status); err != nil || !status.Ledger.Up {
			return false, errors.Join(errors.New("the gateway's ledger is not ready"), err)
		}
		return true, nil
	})
}

func (m member) at(path string) *contender {
	return &contender{port: m.port, path: path, processes: []*process{m.process}, admin: &m.admin}
}

// place is the answer to a join or a poll.
type place struct {
	State, Token string
	Position     int
}

// ask joins the room anyone, or polls it if there is a token.
func (m member) ask(ctx context.Context, token string) (p place, err error) {
	method := http.MethodGet
	if token == "" {
		method = http.MethodPost
	}
	got, err := call(ctx, method, m.at(roomsPath+"anyone").url(), "", http.Header{"Stockgate-Room": {token}})
	if err != nil {
		return p, err
	}
	if got.status != http.StatusOK {
		return p, fmt.Errorf("the room answered %d %s", got.status, got.body)
	}
	return p, json.Unmarshal(got.body, &p)
}

// draw starts the sale, and returns how long it takes until the token has a position on every gateway.
func draw(ctx context.Context, token string, gateways ...member) (time.Duration, error) {
	began := time.Now()
	err := gateways[0].admin.patch(ctx, "sales/later", `{"starts": "2020-01-01T00:00:00Z"}`)
	for _, m := range gateways {
		err = errors.Join(err, eventually(ctx, func() (bool, error) {
			if p, err := m.ask(ctx, token); err != nil || p.Position == 0 {
				return false, errors.Join(errors.New("the line was not drawn"), err)
			}
			return true, nil
		}))
	}
	return time.Since(began), err
}

// join sends exactly count joins, each from another buyer, and checks that the ledger has given as many places.
func (s *study) join(ctx context.Context, c *contender, count int) (loadResult, error) {
	var before, after struct{ Joined int }
	figures := "rooms/" + strings.TrimPrefix(c.path, roomsPath)
	beforeErr := c.admin.get(ctx, figures, &before)
	got, loadErr := s.send(ctx, c, count)
	if err := errors.Join(beforeErr, loadErr, got.checkPassed(count, count), c.admin.get(ctx, figures, &after)); err != nil {
		return got, err
	}
	if places := after.Joined - before.Joined; places != count {
		return got, fmt.Errorf("%d joins were given %d places", count, places)
	}
	return got, nil
}

// poll has one gateway take turns at polls of a drawn line, and at refusing orders for an item that is sold out.
func (w *waitingRoom) poll(ctx context.Context, s *study) error {
	const visitors, seconds = 10_000, 2
	_, redisPort, err := s.runRedis(ctx)
	if err != nil {
		return err
	}
	m, err := s.serveRooms(ctx, s.database.url(), redisPort, "")
	if err != nil {
		return err
	}
	tokens := make([]string, visitors)
	for i := range tokens {
		p, err := m.ask(ctx, "")
		if err != nil {
			return err
		}
		tokens[i] = p.Token
	}
	// The room is paused, because a visitor who is called no longer waits, and collects a pass from the ledger.
	pauseErr := m.admin.patch(ctx, "rooms/anyone", `{"paused": true}`)
	_, drawErr := draw(ctx, tokens[0], m)
	s.connections = 64
	polls, orders := m.at(roomsPath+"anyone"), m.at(orderPath)
	polls.tokens = filepath.Join(s.dir, "tokens")
	_, sellErr := s.load(ctx, orders, 1)
	if err := errors.Join(pauseErr, drawErr, sellErr, os.WriteFile(polls.tokens, []byte(strings.Join(tokens, "\n")), 0o600)); err != nil {
		return err
	}

	// A gateway makes some calls every second whatever its load is, so those are counted first and taken off.
	callsAtFirst, firstErr := s.backendCalls(ctx, redisPort)
	time.Sleep(idleFor)
	callsBefore, beforeErr := s.backendCalls(ctx, redisPort)
	idleRate := float64(callsBefore-callsAtFirst) / idleFor.Seconds()
	began, polled := time.Now(), 0
	samples := map[*contender][]sample{}
	for range w.rounds {
		for c, status := range map[*contender]int{polls: http.StatusOK, orders: http.StatusConflict} { // in random order
			stopMeter := c.startMeter(ctx)
			got, loadErr := s.load(ctx, c, seconds)
			turn, meterErr := stopMeter(got)
			if err := errors.Join(loadErr, meterErr, got.check(row{status: status})); err != nil {
				return err
			}
			samples[c] = append(samples[c], turn)
		}
	}
	took := time.Since(began)
	callsAfter, afterErr := s.backendCalls(ctx, redisPort)
	for _, turn := range samples[polls] {
		polled += turn.requests
	}
	cost, calls := compare(samples[polls], samples[orders], sample.perCPUSecond), callsAfter-callsBefore
	w.verdicts.add("Polls per CPU second, to sold-out refusals", commas(int(cost.value))+", or "+cost.spread(), "at least 0.8", verdict(cost.ratio >= 0.8))
	each := (float64(calls) - idleRate*took.Seconds()) / float64(polled)
	w.verdicts.add("Calls to Redis and the ledger for each poll",
		fmt.Sprintf("%.4f (%.0f a second under load, %.0f idle)", each, float64(calls)/took.Seconds(), idleRate), "none: under 0.01", verdict(each < 0.01))
	return errors.Join(firstErr, beforeErr, afterErr)
}

// backendCalls adds Redis's commands to PostgreSQL's transactions, as the two servers count them.
func (s *study) backendCalls(ctx context.Context, redisPort string) (int, error) {
	client, err := rueidis.NewClient(rueidis.ClientOption{InitAddress: []string{"127.0.0.1:" + redisPort}, DisableCache: true})
	if err != nil {
		return 0, err
	}
	defer client.Close()
	stats, infoErr := client.Do(ctx, client.B().Info().Section("stats").Build()).ToString()
	_, count, _ := strings.Cut(stats, "total_commands_processed:")
	var commands, transactions int
	if _, err := fmt.Sscan(count, &commands); err != nil {
		return 0, fmt.Errorf("reading Redis's count of commands: %w", errors.Join(infoErr, err))
	}
	conn, err := pgx.Connect(ctx, s.database.url())
	if err != nil {
		return 0, err
	}
	defer conn.Close(ctx)
	err = conn.QueryRow(ctx, "SELECT sum(xact_commit + xact_rollback)::bigint FROM pg_stat_database").Scan(&transactions)
	return commands + transactions, err
}

func (w *waitingRoom) joins(ctx context.Context, s *study) error {
	for _, ledger := range []struct{ name, url string }{{"SQLite", sqliteLedger}, {"PostgreSQL", s.database.url()}} {
		m, err := s.serveRooms(ctx, ledger.url, "", "")
		if err != nil {
			return err
		}
		for _, room := range []struct {
			name, title string
			target      int
		}{{"anyone", "without by", 20_000}, {"buyers", "with by", 5000}} {
			c := m.at(roomsPath + room.name)
			var turns []sample
			for range w.rounds {
				got, err := s.join(ctx, c, 2*room.target)
				if err != nil {
					return err
				}
				turns = append(turns, got.sample(0))
			}
			rate := int(medianOf(turns, sample.perSecond))
			w.verdicts.add("Joins a second "+room.title+", "+ledger.name, commas(rate), "at least "+commas(room.target), verdict(rate >= room.target))
		}
		m.stop()
	}
	return nil
}

// million has two gateways. One takes every join, and the other learns of the line from the ledger.
func (w *waitingRoom) million(ctx context.Context, s *study) error {
	const visitors = 1_000_000
	gateways, before := make([]member, 2), make([]float64, 2)
	for i := range gateways {
		m, err := s.serveRooms(ctx, s.database.url(), "", "")
		if err != nil {
			return err
		}
		gateways[i] = m
		if before[i], err = m.megabytes(); err != nil {
			return err
		}
	}
	first, err := gateways[0].ask(ctx, "")
	if err != nil {
		return err
	}
	if _, err := s.join(ctx, gateways[0].at(roomsPath+"anyone"), visitors-1); err != nil {
		return err
	}
	took, err := draw(ctx, first.Token, gateways...)
	if err != nil {
		return err
	}
	growth := 0.0
	for i, m := range gateways {
		after, err := m.megabytes()
		if err != nil {
			return err
		}
		growth = max(growth, after-before[i])
	}
	w.verdicts.add("Resident MB more with "+commas(visitors)+" visitors, the larger of two gateways", fmt.Sprintf("%.0f", growth), "under 100", verdict(growth < 100))
	w.verdicts.add("Seconds from the start until both tell a position", fmt.Sprintf("%.2f", took.Seconds()), "under 1", verdict(took < time.Second))
	return nil
}

// drop judges the worst round, because the draw is a matter of chance.
func (w *waitingRoom) drop(ctx context.Context, s *study) error {
	const units = 100
	people := drop.Plan{Visitors: 10_000, Units: units, Checkout: 5 * time.Second, Connections: s.connections}
	mixed := people
	mixed.Scripts = people.Visitors / 20
	for _, race := range []struct {
		title    string
		plan     drop.Plan
		withRoom bool
		rounds   int
	}{{"10,000 people", people, true, w.rounds}, {"With 5% scripts", mixed, true, w.rounds}, {"With 5% scripts and no room", mixed, false, 1}} {
		var requests, scriptUnits []int
		for range race.rounds {
			got, err := s.runDrop(ctx, race.plan, race.withRoom)
			if err != nil {
				return err
			}
			if got.Orders != units {
				return fmt.Errorf("the shop took %d orders for %d units", got.Orders, units)
			}
			requests, scriptUnits = append(requests, got.Requests), append(scriptUnits, got.ScriptUnits)
		}
		add := func(what string, all []int, want string, most int) {
			met := verdict(slices.Max(all) <= most)
			if !race.withRoom {
				want, met = "none", "-"
			}
			cells := make([]string, len(all))
			for i, n := range all {
				cells[i] = commas(n)
			}
			w.verdicts.add(race.title+": "+what, strings.Join(cells, "; "), want, met)
		}
		add("requests at the shop, for exactly 100 orders", requests, "under 3,000", 2999)
		if race.plan.Scripts > 0 {
			add("the scripts' units", scriptUnits, "at most 20", 20)
		}
	}
	return nil
}

func (s *study) runDrop(ctx context.Context, plan drop.Plan, withRoom bool) (drop.Result, error) {
	sale, err := drop.Open(plan)
	if err != nil {
		return drop.Result{}, err
	}
	defer sale.Close()
	m, err := s.serveRooms(ctx, sqliteLedger, "", sale.Config())
	if err != nil {
		return drop.Result{}, err
	}
	defer m.stop()
	return sale.Run(ctx, drop.Gateway{Addr: "127.0.0.1:" + m.port, Patch: m.admin.patch}, withRoom)
}
