openapi: 3.0.3
info: {title: tracker, version: "1"}
paths:
  /tickets/{id}:
    get:
      operationId: ticket_get
      parameters: [{name: id, in: path, required: true, schema: {type: integer}}]
      responses:
        "200":
          description: The ticket.
          content: {application/json: {schema: {$ref: "#/components/schemas/Ticket"}}}
  /tickets:
    get:
      operationId: ticket_query
      parameters:
        - {name: state, in: query, schema: {type: string}}
        - {name: page, in: query, schema: {type: integer}}
        - {name: per_page, in: query, schema: {type: integer}}
      responses:
        "200":
          description: A page.
          content:
            application/json:
              schema: {type: array, items: {$ref: "#/components/schemas/Ticket"}}
components:
  schemas:
    Ticket:
      type: object
      required: [id, title, state, created_at]
      properties:
        id: {type: integer}
        title: {type: string}
        body: {type: string}
        state: {type: string, enum: [open, closed]}
        locked: {type: boolean}
        comments: {type: integer}
        score: {type: number}
        labels: {type: array, items: {type: string}}
        user: {type: object, properties: {login: {type: string}}}
        created_at: {type: string, format: date-time}
