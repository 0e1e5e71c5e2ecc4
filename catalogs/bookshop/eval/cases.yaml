# Goals for `plasmkit eval catalogs/bookshop --model provider/name`.
- id: gothic
  goal: List the titles and years of the gothic books.
  reference_expr: Book{genre="gothic"}[title, year]
  expect:
    entities_any: [Book]
    pred_fields_any: [genre]
    pred_values_any: [gothic]
    projection_contains: [title, year]

- id: author-of-book
  goal: Which author wrote book 3?
  reference_expr: Book(3).author_id
  expect:
    entities_any: [Author]
    chain_selectors_any: [author_id]
    max_steps: 2

- id: order
  goal: Order two copies of book 3.
  reference_expr: Order.create(book_id=3, quantity=2)
  expect:
    entities_any: [Order]
    pred_fields_any: [quantity]
    pred_values_any: [2]
