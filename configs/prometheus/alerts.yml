# Alert rules for Stockgate. List this file under rule_files; docs/operate/monitoring.md has the scrape job.
groups:
  - name: stockgate
    rules:
      - alert: StockgateDown
        expr: up{job="stockgate"} == 0
        for: 30s
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} cannot be scraped"
          description: The gateway has stopped, or its admin listener is unreachable, or the token is wrong.

      - alert: StockgateOversold
        expr: max by (job) (stockgate_alarms{kind="oversold"}) > 0
        labels: {severity: critical}
        annotations:
          summary: An order came back to life after its units were sold again
          description: List the holds in the state oversold. Cancel their orders at the shop, or add stock.

      - alert: StockgateLedgerDown
        expr: stockgate_ledger_up == 0
        for: 15s
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} cannot use the ledger"
          description: It refuses every order until the database is back. Other traffic still passes.

      - alert: StockgateSellingStopped
        expr: max by (job, kind) (stockgate_alarms{kind=~"max_unknown|shop_failing|other_ledger"}) > 0
        labels: {severity: critical}
        annotations:
          summary: "Orders are refused because of the alarm {{ $labels.kind }}"
          description: The alarm's message in /api/v1/status says what to do.

      - alert: StockgateOrdersDeclined
        expr: stockgate_alarms{kind="orders_declined"} > 0
        labels: {severity: critical}
        annotations:
          summary: "The shop declines nearly all orders from {{ $labels.instance }}"
          description: Nothing is being sold. Place an order yourself to read the shop's answer, and check the route's outcome.

      - alert: StockgateOrdersFailing
        expr: stockgate_alarms{kind="orders_failing"} > 0
        for: 15s
        labels: {severity: critical}
        annotations:
          summary: "No order from {{ $labels.instance }} reaches the shop"
          description: Check that this gateway can reach the shop and its lookups. Its log has the causes.

      - alert: StockgateShopDown
        expr: stockgate_upstream_healthy == 0
        for: 15s
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} finds no healthy server in upstream {{ $labels.upstream }}"
          description: No order is sent until one is back.

      - alert: StockgateFailingRequests
        # Losers are left out, or many "sold out" replies would hide a failing shop.
        expr: |
          sum by (job) (rate(stockgate_requests_total{outcome=~"busy|unavailable|shop_unreachable|outcome_unknown"}[1m]))
            / sum by (job) (rate(stockgate_requests_total{outcome=~"passed|won|queued|replayed|busy|unavailable|shop_unreachable|outcome_unknown"}[1m]))
            > 0.05
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanizePercentage }} of the requests meant for the shop fail"
          description: Look at the requests by outcome, then at the shop and the ledger.

      - alert: StockgateUnknownHolds
        expr: max by (job) (stockgate_alarms{kind="unknown_holds"}) > 0
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: Some orders may or may not have reached the shop
          description: Their units stay held. Find each order at the shop, then sell or release its hold.

      - alert: StockgateDBLockMode
        expr: stockgate_alarms{kind="db_lock"} > 0
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} is selling without Redis"
          description: Selling is still exact, but the ledger takes every claim.

      - alert: StockgateAlarm
        expr: max by (job, kind) (stockgate_alarms{kind!~"oversold|ledger_down|max_unknown|shop_failing|other_ledger|orders_declined|orders_failing|unknown_holds|db_lock"}) > 0
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "The alarm {{ $labels.kind }} is raised"
          description: The alarm's message in /api/v1/status says what to do.

      - alert: StockgateShopSaturated
        expr: min_over_time(stockgate_upstream_waiting[1m]) > 0
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: "Requests keep waiting for upstream {{ $labels.upstream }} on {{ $labels.instance }}"
          description: Tighten a limit or add a queue. If max_in_flight is set and the shop has room, raise it.

      - alert: StockgateQueueLate
        expr: max by (job, route) (stockgate_queue_oldest_age_seconds / stockgate_queue_max_age_seconds) > 0.5
        for: 15s
        labels: {severity: warning}
        annotations:
          summary: "An order in the queue of route {{ $labels.route }} has waited {{ $value | humanizePercentage }} of max_age"
          description: At max_age it is released. Fix the shop or the broker, or raise the queue's rate if the shop has room.

      - alert: StockgateQueueFilling
        expr: max by (job, route) (stockgate_queue_depth / stockgate_queue_max_depth) > 0.8
        for: 15s
        labels: {severity: warning}
        annotations:
          summary: "The queue of route {{ $labels.route }} is {{ $value | humanizePercentage }} full"
          description: At max_depth new orders are refused as busy. Raise the queue's rate if the shop has room.

      - alert: StockgateReloadRefused
        expr: stockgate_config_problems > 0
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} refused its config file"
          description: The last good config is in force, and a restart may fail. /api/v1/status lists the problems.

      - alert: StockgateFewDescriptorsLeft
        expr: process_open_fds / process_max_fds > 0.8 and on (job, instance) stockgate_build_info
        for: 30s
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} uses {{ $value | humanizePercentage }} of its file descriptors"
          description: Raise the process's limit, or lower server.max_connections.
