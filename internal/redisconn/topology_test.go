package redisconn

import (
	"bytes"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"go.uber.org/zap"

	"github.com/stockgate/stockgate/internal/config"
	"github.com/stockgate/stockgate/internal/dev/testenv"
	"github.com/stockgate/stockgate/lua"
)

func TestAMistakeIsToldApartFromAnOutage(t *testing.T) {
	t.Parallel()
	set, locked := testenv.StartSentinel(t), testenv.StartRedis(t, "--requirepass", "secret")
	server, sentinel := set.Servers[0], set.Watcher
	withoutKeepTTL := testenv.Rewrite(t, server.Addr(), func(data []byte) []byte {
		return bytes.ReplaceAll(data, []byte("'KEEPTTL'"), []byte("'UNKNOWN'"))
	})
	twemproxy := testenv.Rewrite(t, server.Addr(), func(data []byte) []byte {
		if bytes.Contains(data, []byte("HELLO")) {
			return nil
		}
		return data
	})
	hangsUpOnAll := testenv.Rewrite(t, server.Addr(), func([]byte) []byte { return nil })
	for want, c := range map[string]config.Redis{
		"Redis 6.0 or later":        {URL: "redis://" + withoutKeepTTL},
		"twemproxy":                 {URL: "redis://" + twemproxy},
		"Check the server":          {URL: "redis://" + hangsUpOnAll},
		"Redis is unreachable":      {URL: "redis://" + testenv.FreeAddr(t)},
		"password is wrong":         {URL: "redis://:other@" + locked.Addr()},
		"wrong or missing":          {URL: "redis://" + locked.Addr()},
		"no such database":          {URL: server.URL() + "/99"},
		"this is not a cluster":     {URL: server.URL(), Addresses: []string{set.Servers[1].Addr()}},
		"this is not a sentinel":    {URL: server.URL(), Sentinel: &config.Sentinel{Master: "shop"}},
		"know no such master":       {URL: sentinel.URL(), Sentinel: &config.Sentinel{Master: "other"}},
		"set redis.sentinel.master": {URL: sentinel.URL()},
	} {
		t.Run(want, func(t *testing.T) {
			c.Timeout, c.Breaker = patient, config.Breaker{Failures: 1, OpenFor: time.Second}
			conn, err := Open(&c, zap.NewNop())
			if err != nil {
				t.Fatal(err)
			}
			defer conn.Close()
			if problem := conn.Problem(); conn.Available() || !strings.Contains(problem, want) {
				t.Errorf("available: %v, problem: %s", conn.Available(), problem)
			}
		})
	}
}

func TestAnyDeadClusterNodeIsNoticedThoughTheOthersAnswer(t *testing.T) {
	t.Parallel()
	nodes := testenv.StartCluster(t).Nodes
	conn := open(t, nodes[0].URL(), 300*time.Millisecond, 2)
	for i, healthyKey := range []string{"a", "b", "c"} { // these live on nodes 2, 0 and 1
		conn.reachesRedisMode()
		nodes[i].Freeze()
		testenv.Eventually(t, "DB-lock mode", func() bool {
			_ = conn.write(t.Context(), healthyKey) // each success clears the breaker's count
			return !conn.Available()
		})
		nodes[i].Thaw()
	}
	conn.reachesRedisMode()
}

func TestTheManualsACLAndTheProbeCoverEveryScript(t *testing.T) {
	page, err := os.ReadFile("../../docs/install/redis.md")
	files, _ := filepath.Glob("../../lua/*.lua")
	if err != nil || len(files) == 0 {
		t.Fatalf("found %d scripts; reading the manual: %v", len(files), err)
	}
	acl := regexp.MustCompile(`(?m)^ACL SETUSER .*`).FindString(string(page)) + " "
	for _, file := range files {
		for _, call := range regexp.MustCompile(`call\(('(\w+)')`).FindAllStringSubmatch(lua.Source(filepath.Base(file)), -1) {
			if !strings.Contains(acl, "+"+strings.ToLower(call[2])+" ") || !strings.Contains(lua.Source("probe.lua"), call[1]) {
				t.Errorf("%s runs %s: add it to the ACL in docs/install/redis.md, and to probe.lua", file, call[2])
			}
		}
	}
}

// Alibaba Cloud's proxy reads a script's text, and refuses a key that is not written as KEYS[n].
func TestEveryScriptNamesItsKeysInPlace(t *testing.T) {
	files, _ := filepath.Glob("../../lua/*.lua")
	anyCall := regexp.MustCompile(`\bp?call\b.*`)
	inPlace := regexp.MustCompile(`^p?call\(('TIME'\)|'\w+', KEYS\[\w+\][,)])`)
	comment := regexp.MustCompile(`--.*`)
	calls := 0
	for _, file := range files {
		for _, call := range anyCall.FindAllString(comment.ReplaceAllString(lua.Source(filepath.Base(file)), ""), -1) {
			calls++
			if !inPlace.MatchString(call) {
				t.Errorf("%s: %s", file, call)
			}
		}
	}
	if calls == 0 {
		t.Error("found no calls")
	}
}
