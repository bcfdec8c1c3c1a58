package refusal

// Overload says why a request was shed.
type Overload uint8

// The causes of shedding.
const (
	NotShed Overload = iota
	GatewayFull
	LedgerFull
	UpstreamFull
	ClientLeft
	Overloads
)

func (o Overload) String() string {
	return [Overloads]string{"", "gateway", "ledger", "upstream", "client_left"}[o]
}
