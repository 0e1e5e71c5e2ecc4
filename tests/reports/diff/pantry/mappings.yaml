shelf_get: {method: GET, path: [{type: literal, value: shelves}, &id {type: var, name: id}]}
jar_get: {method: GET, path: [&jars {type: literal, value: jars}, *id]}
jar_query:
  method: GET
  path: [*jars]
  query:
    type: object
    fields: [[shelf, {type: var, name: shelf}], [food, {type: var, name: foods}]]
jar_create: {method: POST, path: [*jars], body: &input {type: var, name: input}}
jar_open: {method: POST, path: [*jars, *id, {type: literal, value: open}], body: *input}
