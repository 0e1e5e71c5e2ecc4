artist_query:
  method: GET
  path: [{type: literal, value: artists}]
artist_get:
  method: GET
  path: [{type: literal, value: artists}, {type: var, name: id}]
work_query:
  method: GET
  path: [{type: literal, value: works}]
  query:
    type: object
    fields:
      - [medium, {type: var, name: medium}]
      - [tags, {type: var, name: tags}]
      - [since, {type: var, name: since}]
work_by_artist:
  method: GET
  path: [{type: literal, value: artists}, {type: var, name: artist_id}, {type: literal, value: works}]
  query:
    type: object
    fields:
      - [medium, {type: var, name: medium}]
work_get_image:
  method: GET
  path: [{type: literal, value: works}, {type: var, name: id}, {type: literal, value: image}]
work_get:
  method: GET
  path: [{type: literal, value: works}, {type: var, name: id}]
work_create:
  method: POST
  path: [{type: literal, value: works}]
  body: {type: var, name: input}
work_delete:
  method: DELETE
  path: [{type: literal, value: works}, {type: var, name: id}]
work_lock:
  method: POST
  path: [{type: literal, value: works}, {type: var, name: id}, {type: literal, value: lock}]
work_note:
  method: POST
  path: [{type: literal, value: works}, {type: var, name: id}, {type: literal, value: notes}]
  body: {type: var, name: input}
work_treat:
  method: POST
  path: [{type: literal, value: works}, {type: var, name: id}, {type: literal, value: care}]
  body: {type: var, name: input}
room_get:
  method: GET
  path: [{type: literal, value: rooms}, {type: var, name: wing}, {type: var, name: name}]
room_air:
  method: POST
  path: [{type: literal, value: air}, {type: var, name: wing}]
review_query:
  method: GET
  path: [{type: literal, value: reviews}]
review_get:
  method: GET
  path: [{type: literal, value: reviews}, {type: var, name: id}]
plaque_get:
  method: GET
  path: [{type: literal, value: plaques}, {type: var, name: work}]
