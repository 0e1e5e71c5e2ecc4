"""Getting a reply to a request: effects, drivers, credentials and retries."""
