package config

import (
	"fmt"
	"strings"
	"testing"
)

func TestALineBreakInASecretIsReported(t *testing.T) {
	const base = "upstreams: {shop: {servers: [http://127.0.0.1:8081]}}\nroutes: [{upstream: shop}]\n"
	for key, text := range map[string]string{
		"secret":                     `secret: "${KEY}"`,
		"previous_secrets[0]":        `previous_secrets: ["${KEY}"]`,
		"jwt.secret":                 "buyer:\n  jwt:\n    algorithm: HS256\n    secret: |\n      hunter2\n",
		"jwt.secret_base64":          `buyer: {jwt: {algorithm: HS256, secret_base64: aHVudGVyMgo=}}`,
		"jwt.issuer":                 `buyer: {jwt: {algorithm: HS256, secret: key, issuer: "${KEY}"}}`,
		"jwt.audience[0]":            `buyer: {jwt: {algorithm: HS256, secret: key, audience: ["${KEY}"]}}`,
		"captchas.human.secret":      `captchas: {human: {provider: turnstile, site_key: site, secret: "${KEY}"}}`,
		"captchas.human.site_key":    `captchas: {human: {provider: turnstile, site_key: "${KEY}", secret: key}}`,
		"redis.sentinel.password":    `redis: {url: "redis://127.0.0.1:26379", sentinel: {master: m, password: "${KEY}"}}`,
		"brokers.b.sasl.password":    `brokers: {b: {url: "kafka://127.0.0.1:9092", topic: t, sasl: {mechanism: plain, user: u, password: "${KEY}"}}}`,
		"redis.url":                  `redis: {url: "redis://:${KEY}@127.0.0.1"}`,
		"ledger.url":                 `ledger: {url: "postgres://u:${KEY}@127.0.0.1/db"}`,
		"alarms.webhook":             `alarms: {webhook: "https://chat.example/${KEY}"}`,
		"admin.token":                `admin: {token: "${KEY}"}`,
		"alarms.headers.X-Alarm-Key": `alarms: {webhook: "https://chat.example/", headers: {X-Alarm-Key: "${KEY}"}}`,
	} {
		for _, lineBreak := range []string{"\n", "\r\n", "\r"} {
			_, warnings, err := Parse("f.yaml", []byte(base+text), func(string) (string, bool) { return "hunter2-hunter2-hunter2" + lineBreak, true })
			said := fmt.Sprintln(err)
			for _, warning := range warnings {
				said += fmt.Sprintln(warning)
			}
			reported := false
			for line := range strings.Lines(said) {
				reported = reported || strings.Contains(line, key+": ") && strings.Contains(line, "line break")
			}
			if !reported || strings.Contains(said, "hunter2") {
				t.Errorf("%s with %q: want its line break reported and its value hidden, got:\n%s", key, lineBreak, said)
			}
		}
	}
}
