version: 1
transcript: false
setup:
  - use: preamble
    with:
      text: Answer in British English.
  - use: policy
    with:
      rules:
        - {answer: deny, path: "*/.env"}
  - use: redactor
    with:
      patterns: ['ACCT-\d{8}']
  - use: ./sign.py
    with: {name: The shop}
