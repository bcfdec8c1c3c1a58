package lookup

import (
	"errors"
	"fmt"
	"time"

	"github.com/stockgate/stockgate/upstream"
)

var (
	// errBusy means that other traffic used up the lookup's time, so making the lookup faster would not help.
	errBusy   = errors.New("it waited behind other traffic")
	errNoTurn = fmt.Errorf("%w: too many are waiting for a turn; raise the lookup's max_in_flight, or make it faster", errBusy)
)

// explainDelay says where the time went, if that is why a lookup failed. The lookup waited for its turn, and took some
// time in all.
func (l *lookup) explainDelay(err error, waited, took time.Duration) error {
	c := l.config
	crowded, isCrowded := errors.AsType[*upstream.CrowdedError](err)
	if errors.Is(err, errBusy) || !isCrowded && took < c.Timeout || c.Remember != nil {
		return err
	}
	if !isCrowded {
		crowded = &upstream.CrowdedError{Sent: true}
	}
	mostlyWaited := !crowded.Sent || waited+crowded.Waited > took/2
	switch {
	case mostlyWaited && waited > crowded.Waited:
		return fmt.Errorf("%w: it spent %s of its %s behind other calls of this lookup; raise the lookup's max_in_flight or timeout",
			errBusy, waited.Round(time.Millisecond), c.Timeout)
	case mostlyWaited:
		return fmt.Errorf("%w: it spent %s of its %s in line for upstream %s, which was full; raise the lookup's timeout, "+
			"or lower the load with a rate limit or a waiting room", errBusy, crowded.Waited.Round(time.Millisecond), c.Timeout, c.Upstream)
	case took < c.Timeout: // the upstream's timeout is the shorter one
		return fmt.Errorf("%w; make the lookup faster, or raise the timeout of upstream %s", err, c.Upstream)
	case crowded.Others > 0:
		return fmt.Errorf("no answer within %s, while upstream %s had other requests to answer (%d); if the lookup is fast on a quiet shop, "+
			"it waited behind them there, so lower the upstream's max_in_flight or raise the lookup's timeout", c.Timeout, c.Upstream, crowded.Others)
	}
	return fmt.Errorf("no answer within %s; make it faster, or raise its timeout", c.Timeout)
}
