"""From a reply to records."""
