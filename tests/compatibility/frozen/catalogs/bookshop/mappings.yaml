author_get:
  method: GET
  path: [{type: literal, value: authors}, {type: var, name: id}]

book_get:
  method: GET
  path: [{type: literal, value: books}, {type: var, name: id}]

book_query:
  method: GET
  path: [{type: literal, value: books}]
  query:
    type: object
    fields:
      - [genre, {type: var, name: genre}]
      - [author, {type: var, name: author_id}]
  response: {items: books}
  pagination:
    params:
      page: {counter: 1}
      per_page: {fixed: 5}

order_create:
  method: POST
  path: [{type: literal, value: orders}]
  body: {type: var, name: input} # every argument that was given

order_cancel:
  method: POST
  path: [{type: literal, value: orders}, {type: var, name: id}, {type: literal, value: cancel}]
