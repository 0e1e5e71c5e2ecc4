# Who may call.
not-a-secret-000001: acme
"not-a-secret-000002": Book Club
