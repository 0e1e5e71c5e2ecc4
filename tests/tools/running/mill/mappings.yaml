x-parts:
  - &sacks {type: literal, value: sacks}
  - &id {type: var, name: id}
  - &input {type: var, name: input}
  - &pages {params: {page: {counter: 1}, limit: {fixed: 10}}}
sack_get: {method: GET, path: [*sacks, *id]}
sack_query: {method: GET, path: [*sacks], pagination: *pages}
sack_batch:
  method: GET
  path: [*sacks, {type: var, name: like}, {type: literal, value: batch}]
  pagination: *pages
sack_create: {method: POST, path: [*sacks], body: *input}
sack_update: {method: PATCH, path: [*sacks, *id], body: *input}
sack_delete: {method: DELETE, path: [*sacks, *id]}
sack_tie: {method: POST, path: [*sacks, *id, {type: literal, value: tie}]}
