ticket_get:
  method: GET
  path: [{type: literal, value: tickets}, {type: var, name: id}]
ticket_query:
  method: GET
  path: [{type: literal, value: tickets}]
  query: {type: object, fields: [[state, {type: var, name: state}]]}
  pagination: {params: {page: {counter: 1}, per_page: {fixed: 100}}}
change_query:
  method: GET
  path: [{type: literal, value: changes}]
  query: {type: object, fields: [[state, {type: var, name: state}]]}
  pagination: {params: {page: {counter: 1}, per_page: {fixed: 100}}}
ticket_for_change:
  method: GET
  path: [{type: literal, value: changes}, {type: var, name: change}, {type: literal, value: tickets}]
  pagination: {params: {page: {counter: 1}, per_page: {fixed: 100}}}
ticket_triage:
  method: POST
  path: [{type: literal, value: triage}]
  body: {type: object, fields: [[state, {type: var, name: state}]]}
