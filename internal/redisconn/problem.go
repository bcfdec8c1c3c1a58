package redisconn

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// Problem says why the gateway is in DB-lock mode, and what to do about it. It holds no password.
func (c *Conn) Problem() string {
	if c.forced.Load() {
		return `An operator has forced DB-lock mode; to end that, PATCH /api/v1/mode with {"db_lock": null}`
	}
	failure := c.lastFailure.Load()
	if failure == nil {
		return "Redis has not answered yet. Check the server at redis.url"
	}
	if fix := fixFor(*failure); fix != "" {
		return fmt.Sprintf("Redis cannot be used (%v): %s", *failure, fix)
	}
	return fmt.Sprintf("Redis is unreachable (%v). Check the server at redis.url; it is used again as soon as it answers", *failure)
}

// fixFor returns what to change for a failure that a wrong setting causes. It is empty for an outage, which may end by
// itself. It matches the error's text, because servers give nothing more.
func fixFor(failure error) string {
	text := strings.ToLower(failure.Error())
	says := func(signs ...string) bool {
		return slices.ContainsFunc(signs, func(sign string) bool { return strings.Contains(text, sign) })
	}
	switch {
	case says("wrongpass", "noauth", "invalid password"):
		return "the user or password is wrong or missing; correct it in redis.url, or in redis.sentinel for the sentinels"
	case says("noperm", "acl failure", "the user executing the script"):
		return "the user lacks a permission; give it the ACL in docs/install/redis.md"
	case says("keepttl", "wrong number of arguments for 'auth'"):
		return "the server is too old; Stockgate needs Redis 6.0 or later, or Valkey"
	case errors.Is(failure, errNoHello):
		return "this proxy is not supported; give redis.url the address of Redis itself, version 6.0 or later"
	case says("bad lua script for redis cluster"):
		return "Alibaba Cloud's proxy refuses the script; set the instance's parameter script_check_enable to 0"
	case says("x509:"):
		return "the server's certificate is not trusted; check redis.tls.ca_file and redis.tls.server_name"
	case says("remote error: tls:"):
		return "the server refused the TLS handshake; check redis.tls.cert_file and key_file"
	case says("does not look like a tls handshake"):
		return "the server does not speak TLS; start redis.url with redis://"
	case says("no such master"):
		return "the sentinels know no such master; correct redis.sentinel.master"
	case says("unknown command 'sentinel'", "unknown command `sentinel`"):
		return "this is not a sentinel; name the sentinels in redis.url and redis.addresses, or remove redis.sentinel"
	case says("unknown command 'eval", "unknown command `eval", "unknown command 'cluster'"):
		return "this server runs no scripts; if it is a sentinel, set redis.sentinel.master"
	case says("cluster support disabled"):
		return "this is not a cluster; remove redis.addresses"
	case says("select is not allowed", "db index is out of range"):
		return "the server has no such database; remove the number from redis.url"
	case strings.HasPrefix(text, "moved "):
		return "this is a cluster; allow the user cluster|slots and cluster|shards, then restart the gateway"
	}
	return ""
}
