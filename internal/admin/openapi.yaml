openapi: 3.0.3
info:
  title: Stockgate admin API
  version: "1"
  description: >
    Served on admin.listen. x-roles lists the roles that may make a call; admin is the role of admin.token.
    A PATCH is a JSON merge patch. It sets overrides, which reach every gateway within 2 s and take the place of the config file
    until they are patched to null. Percent-encode names in paths.
servers:
  - url: /
security:
  - token: []

paths:
  /healthz:
    get:
      operationId: health
      summary: Say that the process runs
      security: []
      responses:
        "200": {description: OK, content: {application/json: {schema: {type: object}}}}
  /readyz:
    get:
      operationId: readiness
      summary: Say that the gateway takes requests
      security: []
      responses:
        "200": {description: OK, content: {application/json: {schema: {type: object}}}}
        "503":
          description: "It is draining"
          content: {application/problem+json: {schema: {$ref: "#/components/schemas/Problem"}}}
  /api/v1/openapi.yaml:
    get:
      operationId: getDescription
      summary: Get this file
      x-roles: [read, shop, operate, admin]
      responses:
        "200": {description: OK, content: {application/yaml: {schema: {type: string}}}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/whoami:
    get:
      operationId: whoami
      summary: Get the token's name and role
      x-roles: [read, shop, operate, admin]
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Caller"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/status:
    get:
      operationId: getStatus
      summary: Get this gateway's mode and counters, and every gateway's health and alarms, from memory
      x-roles: [read, operate, admin]
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Status"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/stats:
    get:
      operationId: getStats
      summary: Get this gateway's traffic since its start, and the fleet's
      x-roles: [read, operate, admin]
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Stats"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/gateways:
    get:
      operationId: listGateways
      summary: List the gateways that share the ledger
      x-roles: [read, operate, admin]
      responses:
        "200":
          description: OK
          content:
            application/json: {schema: {type: object, properties: {gateways: {type: array, items: {$ref: "#/components/schemas/Gateway"}}}}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/gateways/{id}:
    parameters:
      - {name: id, in: path, required: true, schema: {type: string}}
    delete:
      operationId: forgetGateway
      summary: Forget a lost gateway, which ends its alarm
      x-roles: [operate, admin]
      responses:
        "200":
          description: The gateways that are running
          content:
            application/json: {schema: {type: object, properties: {gateways: {type: array, items: {$ref: "#/components/schemas/Gateway"}}}}}
        "409":
          description: "The gateway is running"
          content: {application/problem+json: {schema: {$ref: "#/components/schemas/Problem"}}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/traffic:
    get:
      operationId: getTraffic
      summary: Get the fleet's recent traffic, second by second
      x-roles: [read, operate, admin]
      parameters:
        - {name: seconds, in: query, schema: {type: integer, minimum: 1, maximum: 300, default: 300}}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Traffic"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /metrics:
    get:
      operationId: getMetrics
      summary: Get this gateway's Prometheus metrics
      x-roles: [read, operate, admin]
      responses:
        "200": {description: OK, content: {text/plain: {schema: {type: string}}}}
        default: {$ref: "#/components/responses/Problem"}
  /debug/pprof/{profile}:
    parameters:
      - {name: profile, in: path, required: true, schema: {type: string}}
    get:
      operationId: getProfile
      summary: Get one of Go's profiles, such as heap, or profile for the CPU
      x-roles: [admin]
      parameters:
        - {name: seconds, in: query, schema: {type: integer}}
      responses:
        "200": {description: OK, content: {application/octet-stream: {schema: {type: string, format: binary}}}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/reload:
    post:
      operationId: reload
      summary: Have this gateway read its file again
      x-roles: [operate, admin]
      responses:
        "200":
          description: OK
          content:
            application/json: {schema: {type: object, properties: {warnings: {type: array, items: {type: string}}}}}
        "422":
          description: "The file has `problems`, and the last good config stays"
          content: {application/problem+json: {schema: {$ref: "#/components/schemas/Problem"}}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/limits:
    get:
      operationId: listLimits
      summary: List the limits as they are in force
      x-roles: [read, operate, admin]
      responses:
        "200":
          description: OK
          content:
            application/json: {schema: {type: object, properties: {limits: {type: array, items: {$ref: "#/components/schemas/Limit"}}}}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/limits/{name}:
    parameters:
      - {name: name, in: path, required: true, schema: {type: string}}
    get:
      operationId: getLimit
      summary: Get a limit
      x-roles: [read, operate, admin]
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Limit"}}}}
        default: {$ref: "#/components/responses/Problem"}
    patch:
      operationId: patchLimit
      summary: Override a limit
      x-roles: [operate, admin]
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/LimitPatch"}}}}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Limit"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/limits/{name}/deny:
    parameters:
      - {name: name, in: path, required: true, schema: {type: string}}
    post:
      operationId: ban
      summary: Add one client to a limit's deny list
      x-roles: [operate, admin]
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/Ban"}}}}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Limit"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/limits/{name}/deny/{client}:
    parameters:
      - {name: name, in: path, required: true, schema: {type: string}}
      - {name: client, in: path, required: true, schema: {type: string}}
    delete:
      operationId: unban
      summary: Take one client off it
      x-roles: [operate, admin]
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Limit"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/upstreams/{name}:
    parameters:
      - {name: name, in: path, required: true, schema: {type: string}}
    patch:
      operationId: patchUpstream
      summary: Override an upstream's max_in_flight
      x-roles: [operate, admin]
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/UpstreamPatch"}}}}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Upstream"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/routes:
    get:
      operationId: listRoutes
      summary: List the routes, in order
      x-roles: [read, operate, admin]
      responses:
        "200":
          description: OK
          content:
            application/json: {schema: {type: object, properties: {routes: {type: array, items: {$ref: "#/components/schemas/Route"}}}}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/routes/{name}:
    parameters:
      - {name: name, in: path, required: true, schema: {type: string}}
    patch:
      operationId: patchRoute
      summary: Put a route in shadow or take it out, or change its queue's rate
      x-roles: [operate, admin]
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/RoutePatch"}}}}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Route"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/rooms:
    get:
      operationId: listRooms
      summary: List the waiting rooms, with the fleet's figures
      x-roles: [read, operate, admin]
      responses:
        "200":
          description: OK
          content:
            application/json: {schema: {type: object, properties: {rooms: {type: array, items: {$ref: "#/components/schemas/Room"}}}}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/rooms/{name}:
    parameters:
      - {name: name, in: path, required: true, schema: {type: string}}
    get:
      operationId: getRoom
      summary: Get a waiting room
      x-roles: [read, operate, admin]
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Room"}}}}
        default: {$ref: "#/components/responses/Problem"}
    patch:
      operationId: patchRoom
      summary: Pause a waiting room, or override its settings
      x-roles: [operate, admin]
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/RoomPatch"}}}}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Room"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/mode:
    patch:
      operationId: patchMode
      summary: Force DB-lock mode on the fleet, or stop forcing it
      x-roles: [operate, admin]
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/ModePatch"}}}}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/ModeSetting"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/overrides:
    get:
      operationId: listOverrides
      summary: List the overrides in force
      x-roles: [read, operate, admin]
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Overrides"}}}}
        default: {$ref: "#/components/responses/Problem"}
    delete:
      operationId: clearOverrides
      summary: Clear every override, pauses and bans too
      x-roles: [operate, admin]
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Overrides"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/overrides/history:
    get:
      operationId: listChanges
      summary: List every change, oldest first
      x-roles: [read, operate, admin]
      parameters:
        - $ref: "#/components/parameters/cursor"
        - $ref: "#/components/parameters/limit"
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/History"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/overrides/{scope}/{name}/{setting}:
    parameters:
      - {name: scope, in: path, required: true, schema: {type: string}}
      - {name: name, in: path, required: true, schema: {type: string}}
      - {name: setting, in: path, required: true, schema: {type: string}}
    delete:
      operationId: clearOverride
      summary: Clear one override
      x-roles: [operate, admin]
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Overrides"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/sales:
    get:
      operationId: listSales
      summary: List the sales, from the ledger
      x-roles: [read, operate, admin]
      responses:
        "200":
          description: OK
          content:
            application/json: {schema: {type: object, properties: {sales: {type: array, items: {$ref: "#/components/schemas/Sale"}}}}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/sales/{sale}:
    parameters:
      - {name: sale, in: path, required: true, schema: {type: string}}
    get:
      operationId: getSale
      summary: Get a sale, from the ledger
      x-roles: [read, operate, admin]
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Sale"}}}}
        default: {$ref: "#/components/responses/Problem"}
    patch:
      operationId: patchSale
      summary: Pause a sale, or override its window or per_buyer
      x-roles: [operate, admin]
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/SalePatch"}}}}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Sale"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/sales/{sale}/items/{sku}:
    parameters:
      - {name: sale, in: path, required: true, schema: {type: string}}
      - {name: sku, in: path, required: true, schema: {type: string}}
    patch:
      operationId: patchItem
      summary: Set an item's total
      x-roles: [operate, admin]
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/ItemPatch"}}}}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Sale"}}}}
        "409":
          description: "`available` would fall below 0, the total is no longer `from`, or the total is null and the file looks it up"
          content: {application/problem+json: {schema: {$ref: "#/components/schemas/Problem"}}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/sales/{sale}/reset:
    parameters:
      - {name: sale, in: path, required: true, schema: {type: string}}
    post:
      operationId: resetSale
      summary: Release every hold, after a rehearsal
      x-roles: [operate, admin]
      responses:
        "200": {description: OK, content: {application/json: {schema: {type: object, properties: {released: {type: integer}}}}}}
        "409":
          description: "The sale is not paused, or a hold is `sending`"
          content: {application/problem+json: {schema: {$ref: "#/components/schemas/Problem"}}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/sales/{sale}/report:
    parameters:
      - {name: sale, in: path, required: true, schema: {type: string}}
    get:
      operationId: getReport
      summary: Get how a sale went on all gateways, since its last reset
      x-roles: [read, operate, admin]
      parameters:
        - {name: format, in: query, description: csv gives a row for each item, schema: {type: string, enum: [json, csv], default: json}}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Report"}}, text/csv: {schema: {type: string}}}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/sales/{sale}/journal:
    parameters:
      - {name: sale, in: path, required: true, schema: {type: string}}
    get:
      operationId: listEntries
      summary: List the changes to a sale's items
      x-roles: [read, operate, admin]
      parameters:
        - {name: sku, in: query, schema: {type: string}}
        - {name: buyer, in: query, schema: {type: string}}
        - {name: hold_id, in: query, schema: {type: string}}
        - {name: order_id, in: query, schema: {type: string}}
        - $ref: "#/components/parameters/cursor"
        - $ref: "#/components/parameters/limit"
        - $ref: "#/components/parameters/format"
      responses:
        "200":
          description: OK
          content:
            application/json: {schema: {$ref: "#/components/schemas/EntryPage"}}
            text/csv: {schema: {type: string}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/sales/{sale}/orders/{order_id}/paid:
    parameters:
      - {name: sale, in: path, required: true, schema: {type: string}}
      - {name: order_id, in: path, required: true, schema: {type: string}}
    post:
      operationId: reportPaid
      summary: Say that an order is paid; safe to repeat
      x-roles: [shop, operate, admin]
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Hold"}}}}
        "404":
          description: "No such sale, or the order has not been seen yet, which is worth a retry"
          content: {application/problem+json: {schema: {$ref: "#/components/schemas/Problem"}}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/sales/{sale}/orders/{order_id}/closed:
    parameters:
      - {name: sale, in: path, required: true, schema: {type: string}}
      - {name: order_id, in: path, required: true, schema: {type: string}}
    post:
      operationId: reportClosed
      summary: Say that an order is cancelled or refunded; safe to repeat
      x-roles: [shop, operate, admin]
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Hold"}}}}
        "404":
          description: "No such sale, or the order has not been seen yet, which is worth a retry"
          content: {application/problem+json: {schema: {$ref: "#/components/schemas/Problem"}}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/holds:
    get:
      operationId: listHolds
      summary: List holds, oldest first
      x-roles: [read, operate, admin]
      parameters:
        - {name: sale, in: query, schema: {type: string}}
        - {name: state, in: query, schema: {$ref: "#/components/schemas/State"}}
        - {name: buyer, in: query, schema: {type: string}}
        - {name: order_id, in: query, schema: {type: string}}
        - $ref: "#/components/parameters/cursor"
        - $ref: "#/components/parameters/limit"
        - $ref: "#/components/parameters/format"
      responses:
        "200":
          description: OK
          content:
            application/json: {schema: {$ref: "#/components/schemas/HoldPage"}}
            text/csv: {schema: {type: string}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/holds/search:
    get:
      operationId: searchHolds
      summary: Find holds by buyer, order id or hold id, newest first
      x-roles: [read, operate, admin]
      parameters:
        - {name: text, in: query, schema: {type: string}, description: "A whole id. Spaces and a leading # do not matter. Without it, all holds match"}
        - {name: state, in: query, schema: {$ref: "#/components/schemas/State"}}
        - $ref: "#/components/parameters/cursor"
        - $ref: "#/components/parameters/limit"
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/FoundHolds"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/holds/{id}:
    parameters:
      - {name: id, in: path, required: true, schema: {type: string}}
    get:
      operationId: getHold
      summary: Get a hold
      x-roles: [read, shop, operate, admin]
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Hold"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/holds/{id}/release:
    parameters:
      - {name: id, in: path, required: true, schema: {type: string}}
    post:
      operationId: releaseHold
      summary: Free a hold's units; the shop is not told
      x-roles: [shop, operate, admin]
      requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/Release"}}}}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Hold"}}}}
        "409":
          description: "The hold is `sending`, or is no longer in the state `from`"
          content: {application/problem+json: {schema: {$ref: "#/components/schemas/Problem"}}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/holds/{id}/sell:
    parameters:
      - {name: id, in: path, required: true, schema: {type: string}}
    post:
      operationId: sellHold
      summary: Count a hold's units as sold
      x-roles: [shop, operate, admin]
      requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/Sell"}}}}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Hold"}}}}
        "409":
          description: "The hold is `sending` or no longer in the state `from`, or another live hold has the order id"
          content: {application/problem+json: {schema: {$ref: "#/components/schemas/Problem"}}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/holds/{id}/placed:
    parameters:
      - {name: id, in: path, required: true, schema: {type: string}}
    post:
      operationId: reportHoldPlaced
      summary: Report that a published order was placed, with its order id
      description: Safe to repeat. 503 is worth another try, as the report may have overtaken the gateway's own record.
      x-roles: [shop, operate, admin]
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/SoldAs"}}}}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Hold"}}}}
        "409":
          description: "The hold has another order id, or another live hold has this one"
          content: {application/problem+json: {schema: {$ref: "#/components/schemas/Problem"}}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/holds/{id}/failed:
    parameters:
      - {name: id, in: path, required: true, schema: {type: string}}
    post:
      operationId: reportHoldFailed
      summary: Report that a published order was not placed, which releases its hold
      description: Safe to repeat. 503 is worth another try, as the report may have overtaken the gateway's own record.
      x-roles: [shop, operate, admin]
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Hold"}}}}
        "409":
          description: "The order was placed"
          content: {application/problem+json: {schema: {$ref: "#/components/schemas/Problem"}}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/holds/{id}/paid:
    parameters:
      - {name: id, in: path, required: true, schema: {type: string}}
    post:
      operationId: reportHoldPaid
      summary: Report that a hold's order was paid
      description: Safe to repeat. 503 is worth another try, as the report may have overtaken the gateway's own record.
      x-roles: [shop, operate, admin]
      requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/SoldAs"}}}}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Hold"}}}}
        "409":
          description: "The hold has another order id, or another live hold has this one"
          content: {application/problem+json: {schema: {$ref: "#/components/schemas/Problem"}}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/holds/{id}/closed:
    parameters:
      - {name: id, in: path, required: true, schema: {type: string}}
    post:
      operationId: reportHoldClosed
      summary: Report that a hold's order was closed
      description: Safe to repeat. 503 is worth another try, as the report may have overtaken the gateway's own record.
      x-roles: [shop, operate, admin]
      requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/SoldAs"}}}}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Hold"}}}}
        "409":
          description: "The hold has another order id, or another live hold has this one"
          content: {application/problem+json: {schema: {$ref: "#/components/schemas/Problem"}}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/holds/release:
    post:
      operationId: releaseHolds
      summary: Release up to 1000 holds
      x-roles: [operate, admin]
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/Bulk"}}}}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/BulkAnswer"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/holds/sell:
    post:
      operationId: sellHolds
      summary: Sell up to 1000 holds
      x-roles: [operate, admin]
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/Bulk"}}}}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/BulkAnswer"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/buyers/{buyer}:
    parameters:
      - {name: buyer, in: path, required: true, schema: {type: string}}
    delete:
      operationId: eraseBuyer
      summary: Erase a buyer from the holds and the journal
      x-roles: [admin]
      responses:
        "200":
          description: OK
          content:
            application/json: {schema: {type: object, properties: {erased_holds: {type: integer}}}}
        "409":
          description: "The buyer has a hold that is not `sold` or `released`"
          content: {application/problem+json: {schema: {$ref: "#/components/schemas/Problem"}}}
        default: {$ref: "#/components/responses/Problem"}

components:
  securitySchemes:
    token: {type: http, scheme: bearer}

  parameters:
    cursor: {name: cursor, in: query, description: The next of the page before, schema: {type: string}}
    limit: {name: limit, in: query, schema: {type: integer, minimum: 1, maximum: 1000, default: 100}}
    format:
      name: format
      in: query
      description: csv gives every match; with limit, one page, and the next cursor in the header Stockgate-Next
      schema: {type: string, enum: [json, csv], default: json}

  responses:
    Problem:
      description: >
        400 for a bad parameter or body, 401 for a missing or wrong token, 403 for a role that may not make the call,
        404 for a name that is not there, 503 while the ledger fails.
      content: {application/problem+json: {schema: {$ref: "#/components/schemas/Problem"}}}

  schemas:
    State: {type: string, enum: [queued, sending, unknown, unpaid, sold, released, oversold]}
    Mode: {type: string, enum: [redis, db_lock]}
    KeptIn: {type: string, enum: [ledger, memory], description: "Without a ledger, overrides apply to one gateway until it stops"}
    Problem:
      type: object
      properties:
        type: {type: string}
        title: {type: string}
        status: {type: integer}
        detail: {type: string, description: "The cause and the fix"}
        problems: {type: array, items: {type: string}, description: "Only from reload"}
    Caller:
      type: object
      properties:
        name: {type: string}
        role: {type: string, enum: [read, shop, operate, admin]}
    Status:
      type: object
      properties:
        db_lock_forced: {type: boolean, description: "There only while an operator forces DB-lock mode"}
        mode: {$ref: "#/components/schemas/Mode"}
        alarms: {type: array, items: {$ref: "#/components/schemas/Alarm"}}
        version: {type: string}
        config: {$ref: "#/components/schemas/ConfigStatus"}
        ledger: {$ref: "#/components/schemas/LedgerStatus"}
        upstreams: {type: object, additionalProperties: {$ref: "#/components/schemas/UpstreamStatus"}}
        limits: {type: object, additionalProperties: {type: object, properties: {keys: {type: integer}, refused: {type: integer}, shadowed: {type: integer}}}}
        rooms: {type: object, additionalProperties: {$ref: "#/components/schemas/RoomStatus"}, description: "By name, for the fleet"}
        queues: {type: object, additionalProperties: {$ref: "#/components/schemas/QueueStatus"}, description: "By route, for the fleet"}
        shadow: {type: object, additionalProperties: {$ref: "#/components/schemas/ShadowStatus"}}
        now: {type: string, format: date-time, description: "On the ledger's clock"}
        gateways: {type: array, items: {$ref: "#/components/schemas/Gateway"}, description: "The fleet, with the gateways that are lost"}
        fleet_alarms: {type: array, items: {$ref: "#/components/schemas/Alarm"}, description: "The shared alarms, and each gateway's own"}
    Alarm:
      type: object
      properties:
        gateway: {type: string, description: "The id of the gateway that it is about, in fleet_alarms and for gateway_lost"}
        kind: {type: string}
        sale: {type: string}
        sku: {type: string}
        message: {type: string}
    ConfigStatus:
      type: object
      properties:
        path: {type: string}
        loaded_at: {type: string, format: date-time}
        version: {type: integer}
        problems: {type: array, items: {type: string}, description: "Why the last reload was refused"}
    LedgerStatus:
      type: object
      properties:
        id: {type: string}
        up: {type: boolean}
        claims: {type: integer}
        commits: {type: integer}
    UpstreamStatus:
      type: object
      properties:
        healthy: {type: boolean}
        in_flight: {type: integer}
        max_in_flight: {type: integer, description: "The limit in force on this gateway"}
        adaptive: {type: boolean, description: "The limit follows the shop's latency, because neither the file nor an override sets it"}
        waiting: {type: integer}
        streams: {type: integer}
        servers: {type: array, items: {$ref: "#/components/schemas/ServerStatus"}}
    ServerStatus:
      type: object
      properties:
        url: {type: string}
        healthy: {type: boolean}
        problem: {type: string}
    QueueStatus:
      type: object
      properties:
        depth: {type: integer, description: "Orders that wait to be sent"}
        oldest_age_seconds: {type: number}
        rate: {type: string, example: "100/s"}
        max_depth: {type: integer}
        max_age_seconds: {type: number}
        broker: {type: string}
    ShadowStatus:
      type: object
      properties:
        requests: {type: integer}
        would_refuse: {type: object, additionalProperties: {type: integer}}
    Stats:
      type: object
      properties:
        gateway: {type: string}
        now: {type: string, format: date-time}
        started_at: {type: string, format: date-time}
        requests: {type: object, additionalProperties: {type: integer}, description: "By outcome"}
        funnel: {type: object, additionalProperties: {type: integer}, description: "By stage"}
        latency: {$ref: "#/components/schemas/Latency"}
        busiest: {type: array, items: {$ref: "#/components/schemas/BusyClient"}}
        orders: {$ref: "#/components/schemas/Orders"}
        fleet: {$ref: "#/components/schemas/FleetStats"}
    FleetStats:
      type: object
      description: The sums for the gateways that the status lists. They fall when a gateway leaves
      properties:
        gateways: {type: integer}
        requests: {type: object, additionalProperties: {type: integer}, description: "By outcome"}
        funnel: {type: object, additionalProperties: {type: integer}, description: "By stage"}
        orders: {$ref: "#/components/schemas/Orders"}
        latency: {$ref: "#/components/schemas/Latency"}
        busiest: {type: array, items: {$ref: "#/components/schemas/BusyClient"}}
    GatewayStats:
      type: object
      description: Since the gateway's start
      properties:
        requests: {type: object, additionalProperties: {type: integer}, description: "By outcome"}
        funnel: {type: object, additionalProperties: {type: integer}, description: "By stage"}
        orders: {$ref: "#/components/schemas/Orders"}
        latency: {$ref: "#/components/schemas/Latency"}
        busiest: {type: array, items: {$ref: "#/components/schemas/BusyClient"}}
    Orders:
      type: object
      properties:
        placed: {type: integer}
        declined: {type: integer, description: "The shop said no"}
        unknown: {type: integer, description: "The shop gave no clear answer"}
        failed: {type: integer, description: "Not sent, because the shop, the ledger or a lookup could not be used"}
    Traffic:
      type: object
      properties:
        now: {type: string, format: date-time}
        partial: {type: boolean, description: "The ledger cannot be read, so only this gateway is counted"}
        bounds_ms: {type: array, items: {type: number}}
        points:
          type: array
          description: One for each second, oldest first. The last began about 2 s ago
          items:
            type: object
            properties:
              at: {type: string, format: date-time}
              requests: {type: object, additionalProperties: {type: integer}, description: "By outcome; absent if none"}
              orders: {$ref: "#/components/schemas/Orders"}
              refused: {type: array, items: {type: integer}, description: "As in Latency; absent if none"}
              forwarded: {type: array, items: {type: integer}, description: "As in Latency; absent if none"}
    Latency:
      type: object
      description: Requests in each bucket. The last has no bound
      properties:
        bounds_ms: {type: array, items: {type: number}}
        refused: {type: array, items: {type: integer}}
        forwarded: {type: array, items: {type: integer}}
    BusyClient:
      type: object
      description: A recent estimate
      properties:
        limit: {type: string}
        client: {type: string}
        requests: {type: integer}
        refused: {type: integer}
    Gateway:
      type: object
      properties:
        id: {type: string}
        host: {type: string}
        version: {type: string}
        mode: {$ref: "#/components/schemas/Mode"}
        started_at: {type: string, format: date-time}
        seen_at: {type: string, format: date-time}
        this: {type: boolean, description: "The one that answered"}
        address: {type: string, description: "Where it listens for buyers"}
        admin_address: {type: string}
        health: {type: string, enum: [ok, warning, failing, lost, unknown]}
        alarms: {type: array, items: {$ref: "#/components/schemas/Alarm"}, description: "Its own, at most 20"}
        upstreams: {type: object, additionalProperties: {type: boolean}, description: "Whether each is healthy"}
        traffic: {$ref: "#/components/schemas/GatewayStats"}
    Limit:
      type: object
      properties:
        name: {type: string}
        by: {type: string}
        rate: {type: string, example: 50/s}
        burst: {type: integer}
        shadow: {type: boolean}
        shared: {type: boolean}
        exempt: {type: array, items: {type: string}}
        deny: {type: array, items: {type: string}}
        enforced_on: {type: array, items: {type: string}, description: "The routes on which the limit and its bans refuse"}
        shadowed_on: {type: array, items: {type: string}, description: "The routes on which they only count, because the limit or the route is in shadow"}
        overridden: {type: array, items: {type: string}}
        kept_in: {$ref: "#/components/schemas/KeptIn"}
    LimitPatch:
      type: object
      additionalProperties: false
      properties:
        rate: {type: string, nullable: true}
        burst: {type: integer, nullable: true}
        shadow: {type: boolean, nullable: true}
        exempt: {type: array, items: {type: string}, nullable: true}
        deny: {type: array, items: {type: string}, nullable: true}
    RoomStatus:
      type: object
      properties:
        round: {type: integer, description: "0 until this gateway has read the ledger"}
        state: {type: string, enum: [early, open, paused, sold_out, ended]}
        joined: {type: integer}
        waiting: {type: integer, description: "Not called yet, including any who have left"}
        let_in: {type: integer}
        alive: {type: integer, description: "Passes that are in use, or that wait for their visitor"}
        limit: {type: integer, description: "How many passes may be alive at the moment"}
        bought: {type: integer}
        seed_hash: {type: string}
        seed: {type: string, description: "Absent until the draw"}
    Room:
      type: object
      properties:
        name: {type: string}
        sale: {type: string}
        round: {type: integer, description: "0 until this gateway has read the ledger"}
        state: {type: string, enum: [early, open, paused, sold_out, ended]}
        joined: {type: integer}
        waiting: {type: integer, description: "Not called yet, including any who have left"}
        let_in: {type: integer}
        alive: {type: integer, description: "Passes that are in use, or that wait for their visitor"}
        limit: {type: integer, description: "How many passes may be alive at the moment"}
        bought: {type: integer}
        seed_hash: {type: string}
        seed: {type: string, description: "Absent until the draw"}
        paused: {type: boolean}
        rate: {type: string}
        max_active: {type: integer}
        per_unit: {type: integer}
        min_active: {type: integer}
        claim_within: {type: string}
        pass_for: {type: string}
        join_rate: {type: string}
        overridden: {type: array, items: {type: string}}
        kept_in: {$ref: "#/components/schemas/KeptIn"}
    RoomPatch:
      type: object
      additionalProperties: false
      properties:
        paused: {type: boolean, nullable: true}
        rate: {type: string, nullable: true, example: 600/m}
        max_active: {type: integer, nullable: true}
        per_unit: {type: integer, nullable: true}
        min_active: {type: integer, nullable: true}
        claim_within: {type: string, nullable: true, example: 30s}
        pass_for: {type: string, nullable: true, example: 10m}
        join_rate: {type: string, nullable: true, example: 120/m}
    Ban:
      type: object
      required: [client]
      additionalProperties: false
      properties:
        client: {type: string, description: "A value, an address or a network"}
    Upstream:
      type: object
      properties:
        name: {type: string}
        max_in_flight: {type: integer}
        adaptive: {type: boolean, description: "Each gateway finds its own limit, and max_in_flight is this gateway's"}
        overridden: {type: array, items: {type: string}}
        kept_in: {$ref: "#/components/schemas/KeptIn"}
    UpstreamPatch:
      type: object
      additionalProperties: false
      properties:
        max_in_flight: {type: integer, nullable: true}
    Route:
      type: object
      properties:
        name: {type: string}
        upstream: {type: string}
        filters: {type: array, items: {type: string}}
        shadow: {type: boolean}
        queue_rate: {type: string, description: "Absent on a route that does not queue"}
        overridden: {type: array, items: {type: string}}
        kept_in: {$ref: "#/components/schemas/KeptIn"}
    RoutePatch:
      type: object
      additionalProperties: false
      properties:
        shadow: {type: boolean, nullable: true}
        queue_rate: {type: string, nullable: true, example: "50/s", description: "For the whole fleet"}
    ModeSetting:
      type: object
      properties:
        mode: {$ref: "#/components/schemas/Mode"}
        db_lock: {type: boolean, description: "Whether it is forced"}
        overridden: {type: array, items: {type: string}}
        kept_in: {$ref: "#/components/schemas/KeptIn"}
    ModePatch:
      type: object
      additionalProperties: false
      properties:
        db_lock: {type: boolean, nullable: true}
    Overrides:
      type: object
      properties:
        overrides: {type: array, items: {$ref: "#/components/schemas/Override"}}
        totals:
          type: array
          description: The totals that operators have set
          items:
            type: object
            properties:
              sale: {type: string}
              sku: {type: string}
              total: {type: integer}
              file: {type: integer, nullable: true, description: "The file's total, unless it is looked up"}
              actor: {type: string, description: "The token's name"}
        kept_in: {$ref: "#/components/schemas/KeptIn"}
    Override:
      type: object
      properties:
        scope: {type: string, enum: [sale, limit, upstream, route, room, mode]}
        name: {type: string}
        setting: {type: string}
        value: {description: As in the patch}
        actor: {type: string, description: "The token's name"}
        seq: {type: integer}
        at: {type: string, format: date-time}
        file: {nullable: true, description: The value that it hides}
        idle: {type: boolean, description: "It matches nothing in this gateway's file"}
    History:
      type: object
      properties:
        changes: {type: array, items: {$ref: "#/components/schemas/Change"}}
        next: {type: string, description: "The cursor of the next page; empty on the last"}
    Change:
      type: object
      properties:
        scope: {type: string, enum: [sale, limit, upstream, route, room, mode]}
        name: {type: string}
        setting: {type: string}
        value: {nullable: true, description: Null where a change cleared the setting}
        actor: {type: string, description: "The token's name"}
        seq: {type: integer}
        at: {type: string, format: date-time}
    Sale:
      type: object
      properties:
        name: {type: string}
        paused: {type: boolean}
        retired: {type: boolean, description: "There only when true"}
        starts: {type: string, format: date-time}
        ends: {type: string, format: date-time}
        per_buyer: {type: integer}
        per_buyer_total: {type: integer}
        items: {type: object, additionalProperties: {$ref: "#/components/schemas/Item"}}
        now: {type: string, format: date-time, description: "The ledger's clock, which decides whether the sale is open"}
    Item:
      type: object
      description: The five counts after total add up to it
      properties:
        name: {type: string, description: "There if the file names the item"}
        total: {type: integer}
        available: {type: integer}
        held: {type: integer}
        sold: {type: integer}
        set_aside: {type: integer}
        upcoming: {type: integer}
        per_buyer: {type: integer, description: "The item's own, or else the sale's"}
        file_total: {type: integer, description: "The file's total, when it is not in force"}
    Report:
      type: object
      properties:
        sale: {type: string}
        now: {type: string, format: date-time}
        starts: {type: string, format: date-time}
        ends: {type: string, format: date-time}
        reset_at: {type: string, format: date-time, description: "What came before is left out"}
        total: {type: integer}
        sold: {type: integer}
        attempts: {type: integer, description: "Orders, each counted once however many items it has"}
        returned: {type: integer}
        orders:
          type: object
          properties:
            placed: {type: integer, description: "Including those that were closed later"}
            declined: {type: integer}
            unknown: {type: integer, description: "Not settled yet"}
        items: {type: object, additionalProperties: {$ref: "#/components/schemas/ReportItem"}}
        refusals: {type: object, additionalProperties: {type: integer}, description: "By reason"}
        rooms:
          type: object
          additionalProperties:
            type: object
            properties: {joined: {type: integer}, let_in: {type: integer}, bought: {type: integer}, waiting: {type: integer}}
        timeline_step_seconds: {type: integer}
        timeline:
          type: array
          description: At most 300 steps, oldest first. A step in which nothing happened is left out
          items:
            type: object
            properties:
              at: {type: string, format: date-time}
              attempts: {type: integer}
              refused: {type: integer}
              taken: {type: integer, description: "Units that got a hold"}
              returned: {type: integer, description: "Units that came back"}
              sold: {type: integer, description: "Units sold, less those refunded"}
    ReportItem:
      type: object
      properties:
        name: {type: string}
        total: {type: integer}
        sold: {type: integer}
        held: {type: integer}
        available: {type: integer}
        attempts: {type: integer, description: "Orders that asked for it, whether they won or not"}
        sold_out_at: {type: string, format: date-time, nullable: true, description: "When nothing was left for the first time"}
        returned: {type: integer, description: "Units that were held or sold, and came back"}
        returned_by_cause: {type: object, additionalProperties: {type: integer}, description: "By the journal's cause"}
    SalePatch:
      type: object
      additionalProperties: false
      properties:
        paused: {type: boolean, nullable: true}
        starts: {type: string, format: date-time, nullable: true}
        ends: {type: string, format: date-time, nullable: true}
        per_buyer: {type: integer, nullable: true}
    ItemPatch:
      type: object
      required: [total]
      additionalProperties: false
      properties:
        total: {type: integer, minimum: 0, nullable: true, description: "Null is the total in this gateway's file"}
        from: {type: integer, description: "The total that you saw. If the item now has another, nothing is changed"}
    HoldPage:
      type: object
      properties:
        holds: {type: array, items: {$ref: "#/components/schemas/Hold"}}
        next: {type: string, description: "The cursor of the next page; empty on the last"}
    FoundHolds:
      type: object
      properties:
        holds: {type: array, items: {$ref: "#/components/schemas/Hold"}}
        next: {type: string, description: "The cursor of the next page; empty on the last"}
        count: {type: integer, maximum: 10000, description: "The holds on all pages. Counting stops at the maximum"}
    Hold:
      type: object
      properties:
        id: {type: string}
        sale: {type: string}
        state: {$ref: "#/components/schemas/State"}
        cause: {type: string}
        buyer: {type: string}
        order_id: {type: string}
        lines: {type: array, items: {$ref: "#/components/schemas/Line"}}
        route: {type: string}
        created_at: {type: string, format: date-time}
        updated_at: {type: string, format: date-time}
        send_by: {type: string, format: date-time}
    Line:
      type: object
      properties:
        sale: {type: string}
        sku: {type: string}
        quantity: {type: integer}
    SoldAs:
      type: object
      additionalProperties: false
      properties:
        order_id: {oneOf: [{type: string}, {type: integer}]}
    Release:
      type: object
      description: With from, a hold that has left that state is not changed
      additionalProperties: false
      properties:
        from: {$ref: "#/components/schemas/State"}
    Sell:
      type: object
      description: With from, a hold that has left that state is not changed
      additionalProperties: false
      properties:
        from: {$ref: "#/components/schemas/State"}
        order_id: {oneOf: [{type: string}, {type: integer}]}
    Bulk:
      type: object
      description: Either ids, which may have from, or sale and state
      additionalProperties: false
      properties:
        from: {$ref: "#/components/schemas/State"}
        ids: {type: array, items: {type: string}, maxItems: 1000}
        sale: {type: string}
        state: {$ref: "#/components/schemas/State"}
        cursor: {type: string}
    BulkAnswer:
      type: object
      properties:
        results: {type: array, items: {$ref: "#/components/schemas/BulkResult"}}
        next: {type: string, description: "The cursor of the next page; empty on the last"}
    BulkResult:
      type: object
      properties:
        id: {type: string}
        status: {type: integer, description: "What the call for this one hold would have answered"}
        state: {$ref: "#/components/schemas/State"}
        detail: {type: string}
    EntryPage:
      type: object
      properties:
        entries: {type: array, items: {$ref: "#/components/schemas/Entry"}}
        next: {type: string, description: "The cursor of the next page; empty on the last"}
    Entry:
      type: object
      properties:
        sale: {type: string}
        sku: {type: string}
        seq: {type: integer}
        at: {type: string, format: date-time}
        hold_id: {type: string, description: "Empty for a change of total"}
        buyer: {type: string}
        order_id: {type: string}
        from: {type: string}
        to: {type: string}
        quantity: {type: integer}
        cause: {type: string}
        actor: {type: string}
        before: {$ref: "#/components/schemas/Counts"}
        after: {$ref: "#/components/schemas/Counts"}
    Counts:
      type: object
      properties:
        total: {type: integer}
        held: {type: integer}
        sold: {type: integer}
