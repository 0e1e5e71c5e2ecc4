"""Types for the JSON that a catalog describes with `x-schema`.

`cases` works out what a schema allows, `survey` which classes and aliases that takes,
`places` what they might be called, and `types` describes their modules.
"""
