# The linter has some 200 requirements, so it is installed beside the module and kept out of go.mod.
LINT_VERSION := 2.15.0
TOOLS         = $(firstword $(subst :, ,$(shell go env GOPATH)))/bin

.PHONY: build dist schema test shops matrix soak endure keep-ledgers lint bench fuzz

# One static binary: bin/stockgate.
build:
	CGO_ENABLED=0 go build -trimpath -o bin/stockgate ./cmd/stockgate

# Archives, Debian packages and their checksums, in dist/. For one: make dist TARGETS=linux/amd64
TARGETS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64
dist:
	@scripts/dist $(TARGETS)

# configs/stockgate.schema.json, after a change to internal/config or docs/reference/config.md.
schema:
	go run ./internal/dev/configschema

# Every test, with the race detector. STOCKGATE_TEST_ALL turns "server missing" from a skip into a failure.
# The end-to-end tests take the longest, so they start first.
test:
	@scripts/with-tools test env STOCKGATE_TEST_ALL=1 go test -race -count=1 -timeout 20m ./internal/dev/e2e ./...

# The ledger's suite and a sale on other servers and versions: see docs/install/ledger.md. For one: make matrix ROWS=mysql-8.4
matrix:
	@scripts/with-tools matrix scripts/matrix $(ROWS)

# The Vendure and Medusa recipes on the real shops, which come from npm: see docs/start/shops.md. For one: make shops SHOPS=medusa
SHOPS ?= vendure medusa
shops:
	@scripts/with-tools shops scripts/shops $(SHOPS)

# The fault suite on many seeds, without the race detector. To repeat one: make soak FIRST=17 SEEDS=1
SEEDS   ?= 200
FIRST   ?= 1
AT_ONCE ?= 4
soak:
	@scripts/with-tools test env STOCKGATE_TEST_ALL=1 STOCKGATE_SOAK_SEEDS=$(SEEDS) STOCKGATE_SOAK_FIRST=$(FIRST) \
		STOCKGATE_SOAK_AT_ONCE=$(AT_ONCE) go test -C internal/dev/e2e -count=1 -timeout 0 -run '^TestFaults$$' -v

# Ten minutes of load and reloads, to look for leaks.
ENDURE_SECONDS ?= 600
endure:
	@scripts/with-tools test env STOCKGATE_TEST_ALL=1 STOCKGATE_ENDURE_SECONDS=$(ENDURE_SECONDS) \
		go test -C internal/dev/e2e -count=1 -timeout 0 -run '^TestEndurance$$' -v

# Writes the test ledgers of a new migration, once: see docs/install/ledger.md.
keep-ledgers:
	@scripts/with-tools test env STOCKGATE_TEST_ALL=1 STOCKGATE_KEEP_LEDGERS=1 go test -C internal/dev/e2e -count=1 -run '^TestKeepLedgers$$'

# Each fuzz test in turn; make test runs only their seeds. For one: make fuzz FUZZ=Framing FUZZTIME=10m
FUZZ     ?= .
FUZZTIME ?= 30s
fuzz:
	@scripts/fuzz '$(FUZZTIME)' '$(FUZZ)' $(FUZZFLAGS)

lint:
	@"$(TOOLS)/golangci-lint" version --short 2>/dev/null | grep -qx 'v\{0,1\}$(LINT_VERSION)' || { \
		echo "Installing golangci-lint v$(LINT_VERSION) in $(TOOLS); this takes a few minutes, once."; \
		GOBIN="$(TOOLS)" go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v$(LINT_VERSION); }
	"$(TOOLS)/golangci-lint" run ./...

# Every speed target, beside nginx and HAProxy. For example: make bench BENCH='-rows limit,proxy -rounds 3 -chart chart.svg'
bench: build
	@scripts/with-tools bench go run ./internal/dev/bench -stockgate bin/stockgate $(BENCH)
