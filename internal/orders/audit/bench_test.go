package audit_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"syscall"
	"testing"
)

// BenchmarkMillionHolds runs the real command, so that the peak is the audit's alone.
func BenchmarkMillionHolds(b *testing.B) {
	const holds = 1_000_000
	dir := b.TempDir()
	binary, file := filepath.Join(dir, "stockgate"), filepath.Join(dir, "stockgate.yaml")
	if out, err := exec.CommandContext(b.Context(), "go", "build", "-o", binary, "../../../cmd/stockgate").CombinedOutput(); err != nil {
		b.Fatalf("%v: %s", err, out)
	}
	must(0, os.WriteFile(file, []byte(`{version: 1, listen: "127.0.0.1:0", ledger: {url: "sqlite:ledger.db"},
  upstreams: {shop: {servers: "http://127.0.0.1:1"}}, routes: [{name: rest, match: {path_prefix: /}, upstream: shop}]}`), 0o600))(b)

	numbers := fmt.Sprintf(`WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < %d),
		h AS (SELECT i, printf('%%036d', i) AS id, printf('buyer-%%07d', i) AS buyer, printf('order-%%07d', i) AS o FROM n) `, holds)
	openTestLedger(b, "sqlite:"+filepath.Join(dir, "ledger.db")).exec(
		fmt.Sprintf("UPDATE stockgate_items SET total = %d, sold = %[1]d, seq = 2 * %[1]d + 1, pinned = 1 WHERE sku = 'a'", holds),
		fmt.Sprintf("UPDATE stockgate_journal SET total_after = %d WHERE sku = 'a'", holds),
		numbers+`INSERT INTO stockgate_holds
			(id, sale, mixed, buyer, hold_lines, route, created_at, live, order_id, owns_order, state, cause, version, answered, updated_at, send_by)
			SELECT id, 's', 0, buyer, '[{"sale":"s","sku":"a","quantity":1}]', 'order', 0, 1, o, 1, 'sold', 'shop_said_yes', 2, 1, 0, 0 FROM h`,
		numbers+fmt.Sprintf(`INSERT INTO stockgate_journal
			SELECT 's', 'a', 2 * i + yes, 0, id, buyer, iif(yes, o, ''), iif(yes, 'sending', ''), iif(yes, 'sold', 'sending'), 1,
				iif(yes, 'shop_said_yes', 'claimed'), '', %d, yes, i - 1, %[1]d, 1 - yes, i - 1 + yes
			FROM h CROSS JOIN (SELECT 0 AS yes UNION ALL SELECT 1)`, holds),
		"PRAGMA wal_checkpoint(truncate)")

	for b.Loop() {
		cmd := exec.CommandContext(b.Context(), binary, "audit", "-c", file)
		out, err := cmd.CombinedOutput()
		if err != nil {
			b.Fatalf("%v: %s", err, out)
		}
		peak := float64(cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss) / 1024
		if runtime.GOOS == "darwin" { // which counts bytes
			peak /= 1024
		}
		b.ReportMetric(peak, "peak-MB")
		b.ReportMetric((cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()).Seconds(), "cpu-s")
		b.Logf("%s", out)
	}
}
