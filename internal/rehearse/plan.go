package rehearse

import (
	"bufio"
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/stockgate/stockgate/internal/config"
	"github.com/stockgate/stockgate/internal/ctl"
	"github.com/stockgate/stockgate/internal/rehearse/exchange"
	"github.com/stockgate/stockgate/internal/rehearse/har"
	"github.com/stockgate/stockgate/internal/rehearse/script"
	"github.com/stockgate/stockgate/internal/rehearse/visitor"
	"github.com/stockgate/stockgate/internal/stock/rules"
)

// maxItems bounds the items that are counted before the first order shows which one the script buys.
const maxItems = 200

// checkOffline finds what is wrong without connecting, and returns the gateway's address.
func (r *rehearsal) checkOffline() (*url.URL, error) {
	cfg := r.routes.config
	if r.Buyers < minBuyers || r.Buyers > MaxBuyers {
		return nil, fmt.Errorf("--buyers must be from %d to %d", minBuyers, MaxBuyers)
	}
	if rows := len(r.accounts.Rows); rows > 0 && rows < r.Buyers {
		return nil, fmt.Errorf("there are %d buyers but only %s; add accounts, or lower --buyers", r.Buyers, count(rows, "account"))
	}
	if err := r.script.Bind(r.accounts.Columns, r.Env); err != nil {
		return nil, err
	}
	address, trust, err := r.address()
	if err != nil {
		return nil, err
	}
	site, err := url.Parse(cmp.Or(r.script.Site, address.String()))
	if err != nil {
		return nil, errors.New("the script's site cannot be used; write it as https://shop.example")
	}
	r.gateway = visitor.NewGateway(address, site, trust)
	r.gateway.Config = cfg
	r.gateway.RouteOf = func(sent exchange.Request) *config.Route { return r.routes.of(site.String(), sent) }

	step := r.script.OrderStep()
	order, _ := script.AsNumbers(r.script.Request(r.script.Steps[step]))
	if r.route = r.gateway.RouteOf(order); !takesHolds(r.route) {
		return nil, fmt.Errorf("the order (%s) %s, so nothing guards it; make the match of a route with the stock filter fit it", r.script.Describe(step), taking(r.route))
	}
	if !slices.ContainsFunc(r.route.Order.Sale, r.isCounted) {
		return nil, fmt.Errorf("sale %q has no orders.count, and a rehearsal is judged by the shop's own count; add a lookup that sums the units "+
			"in the shop's live orders for :sku since :since, and name it in the sale, as in orders: {count: lookup:ordered.units}", r.route.Order.Sale[0])
	}
	return address, nil
}

func (r *rehearsal) isCounted(sale string) bool {
	orders := r.routes.config.Sales[sale].Orders
	return orders != nil && orders.Count.Kind != ""
}

func taking(route *config.Route) string {
	if route == nil {
		return "takes no route"
	}
	return fmt.Sprintf("takes the route %q", route.Name)
}

func (r *rehearsal) address() (*url.URL, *tls.Config, error) {
	cfg, trust := r.routes.config, &tls.Config{MinVersion: tls.VersionTLS12}
	text := cmp.Or(r.URL, ctl.Reachable(cfg.Listen))
	switch {
	case r.URL == "" && cfg.Server.ProxyProtocol:
		return nil, nil, errors.New("the gateway expects the PROXY protocol; give --url the address of its load balancer")
	case strings.Contains(text, "://"):
	case cfg.Server.TLS != nil:
		text = "https://" + text
	default:
		text = "http://" + text
	}
	site, target, ok := har.SplitURL(text)
	address, err := url.Parse(site)
	if !ok || err != nil || target != "/" || strings.Contains(text, "@") {
		return nil, nil, errors.New("--url is the gateway's address without a path or a password, as in http://127.0.0.1:8080")
	}
	if r.URL == "" && cfg.Server.TLS != nil {
		ctl.TrustOwn(trust, cfg.Server.TLS.CertFile, address.Hostname())
	}
	return address, trust, nil
}

// checkSale counts the items that the script may buy, and refuses a sale on which the checks could prove nothing.
func (r *rehearsal) checkSale(ctx context.Context) error {
	r.before = map[rules.ItemID]int{}
	var firstProblem error
	fits := false
	for _, name := range r.route.Order.Sale {
		if !r.isCounted(name) {
			continue
		}
		sale, err := r.books.admin.Sale(ctx, name)
		if err != nil {
			return err
		}
		if sale.Retired || sale.Now.Before(sale.Starts) || !sale.Ends.IsZero() && sale.Now.After(sale.Ends) {
			firstProblem = cmp.Or(firstProblem, fmt.Errorf("sale %q is not open; open it for the rehearsal with stockgate ctl window %[1]s --starts now --ends +1h", name))
			continue
		}
		for _, sku := range r.likelyItems(slices.Sorted(maps.Keys(sale.Items))) {
			id, item := rules.ItemID{Sale: name, SKU: sku}, sale.Items[sku]
			if r.before[id], err = r.books.count(ctx, id); err != nil {
				return err
			}
			if taken := item.Held + item.Sold; r.before[id] > taken {
				return fmt.Errorf("the shop already counts %s of item %q, and the ledger %d, which pauses the sale; "+
					"cancel the orders that the gateway did not see, or count only newer ones with stockgate ctl window %s --starts now, and then resume it", count(r.before[id], "unit"), sku, taken, name)
			}
			problem := r.checkUnits(id, item.Available, item.Total)
			if sale.Paused {
				problem = fmt.Errorf("sale %q is paused; see why with stockgate ctl status, and then resume it", name)
			}
			firstProblem, fits = cmp.Or(firstProblem, problem), fits || problem == nil
		}
	}
	if fits {
		return nil
	}
	return firstProblem
}

// likelyItems gives the items that the script names, or else the first of all.
func (r *rehearsal) likelyItems(skus []string) []string {
	var text strings.Builder
	for _, step := range r.script.Steps {
		text.WriteString(exchange.Unescape(step.Target) + " " + exchange.Unescape(step.Body) + " ")
	}
	named := slices.DeleteFunc(slices.Clone(skus), func(sku string) bool {
		return !strings.Contains(text.String(), sku) || !regexp.MustCompile(`(?:^|[^\w.])`+regexp.QuoteMeta(sku)+`(?:[^\w.]|$)`).MatchString(text.String())
	})
	// A short id is in a script by chance, so all items are counted while they are few.
	if len(skus) > maxItems && len(named) > 0 {
		skus = named
	}
	return skus[:min(len(skus), maxItems)]
}

func (r *rehearsal) checkUnits(id rules.ItemID, available, total int) error {
	fix := fmt.Sprintf("stockgate ctl total %s %s %d", id.Sale, id.SKU, total-available+min(5, r.Buyers-1))
	switch {
	case available < 2:
		return fmt.Errorf("item %q has %s left, and a rehearsal needs at least 2; reset the sale, or add some with %s", id.SKU, count(available, "unit"), fix)
	case available >= r.Buyers:
		return fmt.Errorf("item %q has %d units left for %d buyers, and a rehearsal needs more buyers than units; raise --buyers, or lower the total with %s", id.SKU, available, r.Buyers, fix)
	}
	return nil
}

func (r *rehearsal) confirm(ctx context.Context, address *url.URL) error {
	order := r.script.OrderStep()
	fmt.Fprintf(r.Err, "This places real orders. Use it on a copy of the shop.\n"+
		"%d buyers will follow %s through %s, until the item of sale %s is sold out.\nThe order is %s.\n",
		r.Buyers, count(len(r.script.Steps), "step"), address, strings.Join(r.route.Order.Sale, " or "), printable(r.script.Describe(order)))
	if !r.Yes {
		fmt.Fprint(r.Err, "Type yes to begin: ")
		answered := make(chan string, 1)
		go func() {
			answer, _ := bufio.NewReader(io.LimitReader(r.In, 64)).ReadString('\n') // no answer is a no
			answered <- answer
		}()
		var answer string
		select {
		case answer = <-answered:
		case <-ctx.Done():
		}
		if !strings.EqualFold(strings.TrimSpace(answer), "yes") {
			fmt.Fprintln(r.Err)
			return errors.New("nothing was sent; type yes, or in a script add --yes")
		}
	}
	fmt.Fprintln(r.Err)
	return nil
}
