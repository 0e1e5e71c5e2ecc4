# A small bookshop. examples/bookshop has a server for it, and a demo.
version: 1
http_backend: http://localhost:8000

values:
  text: {type: string, string_semantics: short}
  integer: {type: integer}
  day: {type: date, value_format: iso8601_date}
  genre: {type: select, allowed_values: [adventure, gothic, mystery, romance]}
  status: {type: select, allowed_values: [placed, cancelled]}
  author: {type: entity_ref, target: Author}
  book: {type: entity_ref, target: Book}

entities:
  Author:
    description: Someone whose books the shop sells.
    fields:
      id: {value_ref: text, required: true, description: 'A short name, such as "austen".'}
      name: {value_ref: text, required: true}
      born: {value_ref: day, required: true}
    relations:
      books:
        description: The books that the author wrote.
        target: Book
        cardinality: many
        materialize: {kind: query_scoped, capability: book_query, param: author_id}

  Book:
    description: A title that the shop sells.
    fields:
      id: {value_ref: integer, required: true}
      title: {value_ref: text, required: true}
      author_id: {value_ref: author, required: true, description: Who wrote it.}
      genre: {value_ref: genre, required: true}
      year: {value_ref: integer, required: true, description: When it first came out as a book.}
      stock: {value_ref: integer, required: true, description: Copies on the shelf.}

  Order:
    description: Copies of one book, set aside for collection.
    fields:
      id: {value_ref: integer, required: true}
      book_id: {value_ref: book, required: true, description: The book that was ordered.}
      quantity: {value_ref: integer, required: true}
      status: {value_ref: status, required: true}
      collect_on: {value_ref: day, description: "The day of collection, if one was agreed."}

capabilities:
  author_get:
    description: Read an author.
    kind: get
    entity: Author
  book_get:
    description: Read a book.
    kind: get
    entity: Book
  book_query:
    description: List books, oldest first.
    kind: query
    entity: Book
    parameters:
      - {name: genre, value_ref: genre}
      - {name: author_id, value_ref: author}
  order_create:
    description: Order a book. The shop answers 409 if it has too few copies.
    kind: create
    entity: Order
    parameters:
      - {name: book_id, value_ref: book, required: true}
      - {name: quantity, value_ref: integer, required: true}
      - {name: collect_on, value_ref: day}
    output: {type: entity, entity_type: Order}
  order_cancel:
    description: Cancel an order, and put its copies back on the shelf.
    kind: action
    entity: Order
    output: {type: entity, entity_type: Order, idempotent: true}
