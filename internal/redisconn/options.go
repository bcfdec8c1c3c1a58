package redisconn

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"time"

	"github.com/redis/rueidis"

	"github.com/stockgate/stockgate/internal/config"
)

// errBadURL says no more because the parser's own errors quote the URL, password and all.
var errBadURL = errors.New("redis.url is not a Redis URL; write redis://[USER:PASSWORD@]HOST[:PORT][/DB], " +
	"or rediss:// for TLS, and percent-encode any of @ / ? # % in the password")

// ClientOptions are the settings of a client that retries nothing.
func ClientOptions(c *config.Redis) (rueidis.ClientOption, error) {
	options, err := rueidis.ParseURL(c.URL)
	if err != nil || passwordIsCut(c.URL) {
		return rueidis.ClientOption{}, errBadURL
	}
	options.AlwaysPipelining = true
	options.DisableCache = true
	options.ClientSetInfo = rueidis.DisableClientSetInfo // a minimal ACL would log a denial at every dial
	options.ClusterOption.MaxMovedRedirections = 8       // nodes that disagree would redirect a call for ever
	options.DisableRetry = true                          // a script whose reply was lost may have run
	options.PipelineMultiplex = -1                       // one connection: calls share writes, and one probe tests it for all
	options.Sentinel.TopologyRefreshInterval = 5 * time.Second

	// No request waits for these. They say how soon a silent connection is given up for a new one.
	ioTimeout := max(time.Second, 2*c.Timeout)
	options.Dialer.Timeout = cmp.Or(options.Dialer.Timeout, ioTimeout)
	options.ConnWriteTimeout = cmp.Or(options.ConnWriteTimeout, ioTimeout)
	options.Sentinel.Dialer = options.Dialer

	options.InitAddress = append(options.InitAddress, c.Addresses...)
	if s := c.Sentinel; s != nil {
		options.Sentinel.MasterSet, options.Sentinel.Username, options.Sentinel.Password = s.Master, s.User, s.Password
	}
	if options.TLSConfig == nil {
		return options, nil
	}
	options.TLSConfig.ServerName = "" // each server is checked under its own address, not the first one's
	options.Sentinel.TLSConfig = options.TLSConfig
	if err := c.TLS.Apply(options.TLSConfig); err != nil {
		return options, fmt.Errorf("redis.%w", err)
	}
	return options, nil
}

// Check finds what would make Open fail, and dials nothing.
func Check(c *config.Redis) error {
	_, err := ClientOptions(c)
	return err
}

// passwordIsCut spots redis://:123#abc@host, where the start of the password would be dialled, and logged, as a port.
func passwordIsCut(address string) bool {
	u, err := url.Parse(address)
	return err != nil || u.Scheme != "unix" && strings.Contains(u.Opaque+u.EscapedPath()+u.RawQuery+u.Fragment, "@")
}

// redact is for errors from the server, which may quote the command that it did not understand.
func (c *Conn) redact(err error) error {
	for _, password := range []string{c.options.Password, c.options.Sentinel.Password} {
		if err != nil && password != "" && strings.Contains(err.Error(), password) {
			err = errors.New(strings.ReplaceAll(err.Error(), password, "[password]"))
		}
	}
	return err
}
