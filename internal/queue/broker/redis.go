package broker

import (
	"context"
	"fmt"
	"strings"

	"github.com/redis/rueidis"

	"github.com/stockgate/stockgate/internal/config"
	"github.com/stockgate/stockgate/internal/redisconn"
)

// redisStream has a client of its own. The gateway's main client is for data that may be lost, and times out much
// sooner.
type redisStream struct {
	key    string
	client rueidis.Client
}

func dialRedis(ctx context.Context, c *config.Broker) (session, error) {
	options, err := redisconn.ClientOptions(&config.Redis{URL: c.URL, Addresses: c.Addresses, Sentinel: c.Sentinel, TLS: c.TLS, Timeout: c.Timeout})
	if err != nil {
		return nil, err
	}
	client, err := within(ctx, func() (rueidis.Client, error) { return redisconn.Dial(options) }, rueidis.Client.Close)
	if err != nil {
		return nil, err
	}
	return &redisStream{c.Stream, client}, nil
}

func (r *redisStream) ask(ctx context.Context, command rueidis.Completed) (string, error) {
	return within(ctx, func() (string, error) { return r.client.Do(ctx, command).ToString() }, nil)
}

func (r *redisStream) check(ctx context.Context) error {
	kind, err := r.ask(ctx, r.client.B().Type().Key(r.key).Build())
	if err == nil && kind != "stream" && kind != "none" {
		return fmt.Errorf("the key %q holds a %s; give stream another name", r.key, kind)
	}
	return err
}

func (r *redisStream) inspect(ctx context.Context) (risk string, err error) {
	info, _ := r.ask(ctx, r.client.B().Info().Section("persistence").Build()) // publishing does not need the permission
	if strings.Contains(info, "aof_enabled:0") {
		risk = "a restart of this Redis loses messages; set appendonly yes and appendfsync always"
	}
	return risk, nil
}

func (r *redisStream) publish(ctx context.Context, batch []Message) []error {
	commands := make(rueidis.Commands, len(batch))
	for i, m := range batch {
		commands[i] = r.client.B().Xadd().Key(r.key).Id("*").FieldValue().
			FieldValue("id", m.ID).FieldValue("type", m.Type).FieldValue("body", string(m.Body)).Build()
	}
	replies, err := within(ctx, func() ([]rueidis.RedisResult, error) { return r.client.DoMulti(ctx, commands...), nil }, nil)
	results := each(len(batch), err)
	for i, reply := range replies {
		results[i] = reply.Error()
		if refusedByRedis(results[i]) {
			results[i] = notSent(results[i])
		}
	}
	return results
}

// refusedByRedis is true of the errors that Redis gives instead of running a command.
// Any other may come from a proxy that has passed the command on and lost the reply.
func refusedByRedis(err error) bool {
	reply, ok := rueidis.IsRedisErr(err)
	if !ok {
		return false
	}
	code, _, _ := strings.Cut(reply.Error(), " ")
	switch code {
	case "NOAUTH", "NOPERM", "WRONGTYPE", "OOM", "MISCONF", "READONLY", "NOREPLICAS", "MASTERDOWN", "LOADING", "BUSY",
		"MOVED", "ASK", "TRYAGAIN", "CLUSTERDOWN":
		return true
	}
	return strings.Contains(reply.Error(), "unknown command")
}

func (r *redisStream) close() { r.client.Close() }
