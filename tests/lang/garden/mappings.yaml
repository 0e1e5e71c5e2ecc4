plant_get:
  method: GET
  path: [{type: literal, value: plants}, {type: var, name: id}]
plant_get_photo:
  method: GET
  path: [{type: literal, value: plants}, {type: var, name: id}, {type: literal, value: photo}]
  query:
    type: object
    fields:
      - [width, {type: var, name: width}]
plant_query:
  method: GET
  path: [{type: literal, value: plants}]
  query:
    type: object
    fields:
      - [light, {type: var, name: light}]
      - [labels, {type: var, name: labels}]
      - ["filter[age]", {type: var, name: "filter[age]"}]
      - [p95, {type: var, name: p95}]
plant_by_keeper:
  method: GET
  path: [{type: literal, value: gardeners}, {type: var, name: keeper}, {type: literal, value: plants}]
plant_by_keeper_and_light:
  method: GET
  path: [{type: literal, value: gardeners}, {type: var, name: keeper}, {type: var, name: light}]
plant_in_bed:
  method: GET
  path: [{type: literal, value: beds}, {type: var, name: site}, {type: var, name: row}, {type: literal, value: plants}]
plant_search_site:
  method: GET
  path: [{type: literal, value: sites}, {type: var, name: site}, {type: literal, value: search}]
  query:
    type: object
    fields:
      - [q, {type: var, name: q}]
plant_search:
  method: GET
  path: [{type: literal, value: search}]
  query:
    type: object
    fields:
      - [q, {type: var, name: q}]
      - [light, {type: var, name: light}]
plant_create:
  method: POST
  path: [{type: literal, value: plants}]
  body: {type: var, name: input}
plant_update:
  method: PATCH
  path: [{type: literal, value: plants}, {type: var, name: id}]
  body: {type: var, name: input}
plant_delete:
  method: DELETE
  path: [{type: literal, value: plants}, {type: var, name: id}]
plant_water_all:
  method: POST
  path: [{type: literal, value: water}]
plant_sort:
  method: POST
  path: [{type: literal, value: plants}, {type: var, name: id}, {type: literal, value: sort}]
plant_note:
  method: POST
  path: [{type: literal, value: plants}, {type: var, name: id}, {type: literal, value: notes}]
  body: {type: var, name: input}
plant_tend:
  method: POST
  path: [{type: literal, value: plants}, {type: var, name: id}, {type: literal, value: care}]
  body: {type: var, name: input}
gardener_get:
  method: GET
  path: [{type: literal, value: gardeners}, {type: var, name: handle}]
gardener_me:
  method: GET
  path: [{type: literal, value: me}]
gardener_in_town:
  method: GET
  path: [{type: literal, value: towns}, {type: var, name: town}]
gardener_query:
  method: GET
  path: [{type: literal, value: gardeners}]
gardener_by_club:
  method: GET
  path: [{type: literal, value: clubs}, {type: var, name: club}]
gardener_by_town_and_year:
  method: GET
  path: [{type: literal, value: towns}, {type: var, name: town}, {type: var, name: year}]
bed_get:
  method: GET
  path: [{type: literal, value: beds}, {type: var, name: site}, {type: var, name: row}]
bed_query:
  method: GET
  path: [{type: literal, value: beds}, {type: var, name: site}]
bed_survey:
  method: POST
  path: [{type: literal, value: surveys}, {type: var, name: site}]
bed_plan:
  method: POST
  path: [{type: literal, value: beds}, {type: var, name: site}, {type: var, name: row}, {type: literal, value: plan}]
  body: {type: var, name: input}
harvest_record:
  method: POST
  path: [{type: literal, value: plants}, {type: var, name: plant_id}, {type: literal, value: harvests}]
  body: {type: var, name: input}
harvest_clear:
  method: POST
  path: [{type: literal, value: beds}, {type: var, name: site}, {type: var, name: row}, {type: literal, value: harvests}]
tip_search:
  method: GET
  path: [{type: literal, value: tips}]
  query:
    type: object
    fields:
      - [topic, {type: var, name: topic}]
