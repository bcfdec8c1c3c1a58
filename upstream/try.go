package upstream

import (
	"context"

	"github.com/stockgate/stockgate/internal/config"
)

// Try connects to the server with this index, and asks for the health page if there is one.
func (p *Pool) Try(ctx context.Context, server int, health *config.Health) error {
	if health != nil {
		return p.check(ctx, p.servers[server], health)
	}
	c, err := p.servers[server].dial(ctx)
	if err == nil {
		c.close()
	}
	return err
}
