version: "2"

run:
  tests: true

formatters:
  enable:
    - gofmt

issues:
  max-issues-per-linter: 0
  max-same-issues: 0

linters:
  default: standard
  enable:
    - bodyclose
    - depguard
    - errorlint
    - gochecknoglobals
    - gochecknoinits
    - misspell
    - nolintlint
    - revive
    - rowserrcheck
    - unconvert
    - unparam
  exclusions:
    presets:
      - std-error-handling
  settings:
    nolintlint:
      require-explanation: true
      require-specific: true
    revive:
      rules:
        - name: context-as-argument
          arguments:
            - allowTypesBefore: "*testing.T,testing.TB"
        - name: context-keys-type
        - name: dot-imports
        - name: error-naming
        - name: error-return
        - name: errorf
        - name: increment-decrement
        - name: indent-error-flow
        - name: package-comments
        - name: range
        - name: receiver-naming
        - name: superfluous-else
        - name: unreachable-code
        - name: var-declaration
    depguard:
      rules:
        the-rules-of-stock-are-pure:
          files: ["**/internal/stock/rules/*.go", "!$test"]
          allow: [cmp, errors, fmt, maps, slices, strings, time, unicode, github.com/stockgate/stockgate/internal/refusal$]
        stock-knows-no-http-sql-or-redis:
          files: ["**/internal/stock/*.go", "!$test"]
          deny:
            - {pkg: net/http, desc: package stock knows no HTTP}
            - {pkg: github.com/valyala/fasthttp, desc: package stock knows no HTTP}
            - {pkg: database/sql, desc: use the interface stock.Ledger}
            - {pkg: github.com/redis/rueidis, desc: use the interface stock.Prededucter}
        filters-do-not-import-the-gateway:
          files: ["**/filters/**/*.go", "**/upstream/*.go", "!$test"]
          deny:
            - {pkg: github.com/stockgate/stockgate/gateway, desc: the gateway builds these parts; they do not know it}
        the-public-contract-stands-alone:
          files: ["${config-path}/filters/*.go", "!$test"]
          allow: [$gostd]
        the-product-uses-no-development-tool:
          files: ["!**/internal/dev/**", "!**/ledgertest/**", "!$test"]
          deny:
            - {pkg: github.com/stockgate/stockgate/internal/dev, desc: only tests and benchmarks may use internal/dev}
