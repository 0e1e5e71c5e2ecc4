e2_get:
  method: GET
  path: [{type: literal, value: things}, {type: var, name: id}]
e2_query:
  method: GET
  path: [{type: literal, value: things}]
  query: {type: object, fields: [[p1, {type: var, name: p1}]]}
e2_m1:
  method: POST
  path: [{type: literal, value: things}, {type: var, name: id}]
  body: {type: var, name: input}
shelf_get:
  method: GET
  path: [{type: var, name: "$wing"}, {type: var, name: m1}]
meter_get:
  method: GET
  path: [{type: literal, value: meter}]
meter_search:
  method: GET
  path: [{type: literal, value: meters}, {type: var, name: shelf}, {type: var, name: q}]
meter_by_number:
  method: GET
  path: [{type: literal, value: meters}, {type: var, name: number}]
meter_limit:
  method: POST
  path: [{type: var, name: "$wing"}, {type: var, name: m1}, {type: literal, value: limit}]
