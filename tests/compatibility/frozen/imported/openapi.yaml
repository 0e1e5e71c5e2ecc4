openapi: 3.0.3
info:
  title: Notes
  version: '1'
servers:
- url: http://127.0.0.1:9
paths:
  /notes/{id}:
    get:
      operationId: getNote
      parameters:
      - name: id
        in: path
        required: true
        schema:
          type: integer
      responses:
        '200':
          description: A note.
          content:
            application/json:
              schema:
                type: object
                required:
                - id
                properties:
                  id:
                    type: integer
                  text:
                    type: string
