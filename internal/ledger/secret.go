package ledger

import "context"

// Secret returns the random text that the ledger was made with. It fails until some gateway has run Prepare.
func (l *Ledger) Secret(ctx context.Context) (secret string, err error) {
	ctx, cancel := context.WithTimeout(ctx, reachTimeout)
	defer cancel()
	err = l.db.QueryRowContext(ctx, "SELECT secret FROM stockgate_ledger").Scan(&secret)
	return secret, err
}
