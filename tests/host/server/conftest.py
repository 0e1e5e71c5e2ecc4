from tests.support.state import blob, database, postgres, redis_server

__all__ = ["blob", "database", "postgres", "redis_server"]
