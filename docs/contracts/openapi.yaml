openapi: 3.0.3
info:
  title: orderflow
  version: 1.0.0
  description: >
    The HTTP APIs of all services; each operation's tag names the one that serves it. Operations
    with security need the admin token. Only the sandbox that `orderflow up` runs opens them without one.
paths:
  /orders:
    post:
      tags: [orders]
      summary: Place an order
      parameters:
        - {name: Idempotency-Key, in: header, schema: {type: string, maxLength: 255}, description: With the same order it returns the first; with another it is refused (422).}
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              required: [customer_email, shipping_address, items, payment_token]
              properties:
                customer_email: {type: string, maxLength: 254}
                shipping_address: {type: string, maxLength: 1000}
                items: {type: array, minItems: 1, maxItems: 100, items: {$ref: "#/components/schemas/Item"}}
                payment_token: {type: string, maxLength: 255}
      responses:
        "201":
          description: Stored. It will end shipped or cancelled.
          headers: {Location: {required: true, schema: {type: string}}}
          content: {application/json: {schema: {$ref: "#/components/schemas/Order"}}}
        default: {$ref: "#/components/responses/Problem"}
    get:
      tags: [orders]
      summary: List orders, newest first
      security: [{admin: []}]
      parameters:
        - {name: status, in: query, schema: {$ref: "#/components/schemas/Status"}}
        - {name: limit, in: query, schema: {type: integer, minimum: 1, maximum: 1000, default: 50}}
        - {name: cursor, in: query, schema: {type: string}, description: The next_cursor of the page before.}
      responses:
        "200":
          description: A page. The last has no next_cursor.
          content:
            application/json:
              schema:
                type: object
                required: [orders]
                properties: {orders: {type: array, items: {$ref: "#/components/schemas/Order"}}, next_cursor: {type: string}}
        default: {$ref: "#/components/responses/Problem"}
  /orders/{id}:
    parameters: [{$ref: "#/components/parameters/ID"}]
    get:
      tags: [orders]
      summary: Read an order
      responses:
        "200": {$ref: "#/components/responses/Order"}
        default: {$ref: "#/components/responses/Problem"}
  /orders/{id}/cancel:
    parameters: [{$ref: "#/components/parameters/ID"}]
    post:
      tags: [orders]
      summary: Ask to cancel. A request that loses the race ends shipped; once shipped it is refused (409).
      responses:
        "202": {$ref: "#/components/responses/Order"}
        default: {$ref: "#/components/responses/Problem"}
  /products:
    get:
      tags: [orders]
      summary: List the catalogue
      responses:
        "200": {description: All products., content: {application/json: {schema: {type: array, items: {$ref: "#/components/schemas/Product"}}}}}
        default: {$ref: "#/components/responses/Problem"}
  /products/{sku}:
    parameters: [{$ref: "#/components/parameters/SKU"}]
    put:
      tags: [orders]
      summary: Add or change a product
      security: [{admin: []}]
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              required: [name, price_cents]
              properties: {name: {type: string, maxLength: 200}, price_cents: {type: integer, minimum: 0, maximum: 1000000000}}
      responses:
        "200": {description: The product., content: {application/json: {schema: {$ref: "#/components/schemas/Product"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /stock/{sku}:
    parameters: [{$ref: "#/components/parameters/SKU"}]
    get:
      tags: [fulfillment]
      summary: Read a shelf
      responses:
        "200": {$ref: "#/components/responses/Stock"}
        default: {$ref: "#/components/responses/Problem"}
    put:
      tags: [fulfillment]
      summary: Set what is on a shelf
      security: [{admin: []}]
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              required: [available]
              properties: {available: {type: integer, minimum: 0, maximum: 1000000000000}}
      responses:
        "200": {$ref: "#/components/responses/Stock"}
        default: {$ref: "#/components/responses/Problem"}
  /shipments:
    get:
      tags: [fulfillment]
      summary: An order's shipment, if it has one
      security: [{admin: []}]
      parameters: [{$ref: "#/components/parameters/OrderID"}]
      responses:
        "200":
          description: None or one.
          content:
            application/json:
              schema:
                type: array
                items:
                  type: object
                  additionalProperties: false
                  required: [id, order_id, customer_email, shipping_address, items, total_cents, shipped_at]
                  properties:
                    id: {type: string}
                    order_id: {type: string}
                    customer_email: {type: string}
                    shipping_address: {type: string}
                    items: {type: array, items: {$ref: "#/components/schemas/Item"}}
                    total_cents: {type: integer}
                    shipped_at: {type: string, format: date-time}
        default: {$ref: "#/components/responses/Problem"}
  /payments:
    get:
      tags: [billing]
      summary: An order's payment, if it has one
      security: [{admin: []}]
      parameters: [{$ref: "#/components/parameters/OrderID"}]
      responses:
        "200":
          description: None or one.
          content:
            application/json:
              schema:
                type: array
                items:
                  type: object
                  additionalProperties: false
                  required: [order_id, status, amount_cents]
                  properties:
                    order_id: {type: string}
                    status: {type: string, enum: [confirmed, declined, refunded, voided]}
                    amount_cents: {type: integer}
                    reason: {$ref: "#/components/schemas/Reason"}
        default: {$ref: "#/components/responses/Problem"}
  /notifications:
    get:
      tags: [notifications]
      summary: An order's e-mails
      security: [{admin: []}]
      parameters: [{$ref: "#/components/parameters/OrderID"}]
      responses:
        "200":
          description: Oldest first.
          content:
            application/json:
              schema:
                type: array
                items:
                  type: object
                  additionalProperties: false
                  required: [order_id, kind, to, subject, body, created_at, sent_at]
                  properties:
                    order_id: {type: string}
                    kind: {type: string, enum: [payment.confirmed, order.shipped, order.cancelled]}
                    to: {type: string}
                    subject: {type: string}
                    body: {type: string}
                    created_at: {type: string, format: date-time}
                    sent_at: {type: string, format: date-time, nullable: true}
                    to_send: {type: boolean, description: False if there was no mail server when it was written.}
        default: {$ref: "#/components/responses/Problem"}
  /charges:
    get:
      tags: [gateway]
      summary: The money that the sandbox gateway really moved
      security: [{admin: []}]
      parameters: [{name: order_id, in: query, schema: {type: string}}]
      responses:
        "200":
          description: One entry for each order that was charged.
          content:
            application/json:
              schema:
                type: array
                items:
                  type: object
                  additionalProperties: false
                  required: [order_id, amount_cents, refunded_cents]
                  properties: {order_id: {type: string}, amount_cents: {type: integer}, refunded_cents: {type: integer}}
        default: {$ref: "#/components/responses/Problem"}
  /refunds/repair:
    post:
      tags: [gateway]
      summary: Let the refunds of all charges made so far with tok_refund_fails succeed
      security: [{admin: []}]
      responses:
        "200": {description: How many., content: {application/json: {schema: {type: object, required: [repaired], properties: {repaired: {type: integer}}}}}}
        default: {$ref: "#/components/responses/Problem"}
  /healthz:
    get:
      tags: [every service]
      summary: The process is alive
      responses:
        "200": {description: It is., content: {text/plain: {schema: {type: string}}}}
  /readyz:
    get:
      tags: [every service]
      summary: The process can do its job. For orders, that needs only its database.
      responses:
        "200": {$ref: "#/components/responses/Readiness"}
        "503": {$ref: "#/components/responses/Readiness"}
  /metrics:
    get:
      tags: [every service]
      summary: Prometheus metrics
      responses:
        "200": {description: The text format., content: {text/plain: {schema: {type: string}}}}
components:
  securitySchemes:
    admin: {type: http, scheme: bearer}
  parameters:
    ID: {name: id, in: path, required: true, schema: {type: string}}
    SKU: {name: sku, in: path, required: true, schema: {type: string, maxLength: 64}}
    OrderID: {name: order_id, in: query, required: true, schema: {type: string}}
  responses:
    Order: {description: The order., content: {application/json: {schema: {$ref: "#/components/schemas/Order"}}}}
    Stock:
      description: The shelf.
      content:
        application/json:
          schema: {type: object, additionalProperties: false, required: [sku, available], properties: {sku: {type: string}, available: {type: integer}}}
    Readiness:
      description: What it can reach.
      content:
        application/json:
          schema:
            type: object
            additionalProperties: false
            required: [ready, database, connected, in_flight]
            properties:
              ready: {type: boolean}
              database: {type: boolean}
              connected: {type: boolean}
              in_flight: {type: integer}
              trouble: {type: string, description: What an operator must fix.}
              pid: {type: integer, description: The id of the process that answered.}
              failed_jobs:
                description: The jobs whose last run failed.
                type: array
                items:
                  type: object
                  additionalProperties: false
                  required: [name]
                  properties:
                    name: {type: string}
                    error: {type: string, description: Only for a caller with the admin token.}
              in_hand: {type: array, items: {type: string}, description: Those of the ids in the query parameter event that a handler is working on.}
    Problem:
      description: An RFC 9457 problem. A 503 carries Retry-After.
      content:
        application/problem+json:
          schema:
            type: object
            additionalProperties: false
            required: [type, title, status, detail]
            properties: {type: {type: string}, title: {type: string}, status: {type: integer}, detail: {type: string}, field: {type: string}}
  schemas:
    Status: {type: string, enum: [pending, paid, cancelling, shipped, cancelled]}
    Reason: {type: string, nullable: true, enum: [payment_declined, out_of_stock, customer_request, deadline, fraud_suspected, warehouse_timeout, null]}
    Step: {type: string, enum: [pending, completed, compensating, compensated, failed]}
    Item:
      type: object
      required: [sku, quantity]
      properties: {sku: {type: string, maxLength: 64}, quantity: {type: integer, minimum: 1, maximum: 10000}}
    Product:
      type: object
      additionalProperties: false
      required: [sku, name, price_cents]
      properties: {sku: {type: string}, name: {type: string}, price_cents: {type: integer}}
    Order:
      type: object
      additionalProperties: false
      required: [id, status, reason, steps, total_cents, items, customer_email, shipping_address, created_at, finished_at]
      properties:
        id: {type: string, format: uuid}
        status: {$ref: "#/components/schemas/Status"}
        reason: {$ref: "#/components/schemas/Reason"}
        steps:
          type: object
          required: [payment, fulfillment]
          properties: {payment: {$ref: "#/components/schemas/Step"}, fulfillment: {$ref: "#/components/schemas/Step"}}
        total_cents: {type: integer}
        items:
          type: array
          items:
            allOf: [{$ref: "#/components/schemas/Item"}, {type: object, required: [unit_price_cents], properties: {unit_price_cents: {type: integer}}}]
        customer_email: {type: string}
        shipping_address: {type: string}
        created_at: {type: string, format: date-time}
        finished_at: {type: string, format: date-time, nullable: true}
