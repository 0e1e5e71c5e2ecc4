"""The base classes of generated clients and of their resources."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Mapping
from functools import cache, lru_cache
from importlib import import_module
from typing import (
    TYPE_CHECKING,
    Any,
    ClassVar,
    Generic,
    Self,
    Unpack,
)

import httpx2
from typing_extensions import TypeVar

from .. import runtime
from ..errors import ArgumentError
from ..runtime.arguments import OMIT
from ..runtime.calls.operation import Api
from ..runtime.connection import Connection, connect
from ..runtime.http.effects import Flow
from ..runtime.http.messages import Reply
from ..runtime.http.options import (
    MAX_PAGES,
    MAX_REQUESTS,
    MAX_RESPONSE_BYTES,
    MAX_RETRIES,
    TIMEOUT,
    FakeHttpClient,
)
from ..runtime.http.retry import HttpSession
from ..runtime.http.sync_driver import SyncDriver
from ..runtime.methods import Caller
from ..runtime.package import Package
from ..runtime.rows import AsyncRows, Rows

if TYPE_CHECKING:
    from ..runtime.http.async_driver import AsyncDriver
    from ..runtime.program.prepared import PreparedPlan

D = TypeVar("D")  # The driver.
H = TypeVar("H")  # The HTTP client.
S = TypeVar("S")  # What a token function returns.
N = TypeVar("N", bound=str, default=str)  # The names of the credential schemes.

Results = list[list[dict[str, Any]]]


def _mount(owner: type) -> None:
    """Give a generated class an attribute for each of the resources that it lists."""
    package = owner.__module__.rpartition(".")[0]
    for name, place in vars(owner).get("_resources", {}).items():
        setattr(owner, name, LazyResource(name, package, *place))


class LazyResource:
    """A resource of a client or of another resource, imported when it is first read."""

    def __init__(self, name: str, package: str, module: str, class_name: str) -> None:
        self._name = name
        self._package = package
        self._module = module
        self._class_name = class_name

    def __get__(self, client: Any, owner: Any) -> Any:
        module = import_module(self._module, self._package)
        resource = getattr(module, self._class_name)
        # `mock.create_autospec` looks for the methods on the class, and on what this gives.
        if not hasattr(client, "_driver"):
            return object.__new__(resource)
        made = resource(client._driver, client._session, client._package)
        return vars(client).setdefault(self._name, made)


class _BaseClient(Generic[D, H, S, N]):
    _is_async: ClassVar[bool]
    _package: ClassVar[Package]
    _resources: ClassVar[Mapping[str, tuple[str, str]]]

    def __init__(
        self,
        *,
        base_url: str | None = None,
        servers: Mapping[str, str] | None = None,
        server_variables: Mapping[str, str] | None = None,
        token: str | Callable[[], S] | None = None,
        credentials: Mapping[N, str | Callable[[], S] | None] | None = None,
        client_id: str | None = None,
        client_secret: str | None = None,
        refresh_token: str | None = None,
        on_refresh_token: Callable[[str], object] | None = None,
        timeout: float | None = TIMEOUT,
        max_retries: int = MAX_RETRIES,
        headers: Mapping[str, str] | None = None,
        query: Mapping[str, object] | None = None,
        body: Mapping[str, object] | None = None,
        check_arguments: bool = True,
        on_response: Callable[[Reply], object] | None = None,
        strict: bool = False,
        max_response_bytes: int = MAX_RESPONSE_BYTES,
        max_pages: int = MAX_PAGES,
        max_requests: int = MAX_REQUESTS,
        http_client: H | None = None,
    ) -> None:
        """Make a client. Nothing is sent, and no connection opened, until it is used.

        Args:
            base_url: By default `PLASM_<ENTRY>_BASE_URL`, or else the catalog's.
            servers: A replacement for each URL that the catalog declares. Once
                `base_url` is moved, other hosts are reached only if named here.
            server_variables: Values for the `{variables}` in the catalog's servers.
            token: The main scheme's secret, or a function that is asked for it before
                each request. By default the catalog's variable, or `PLASM_<ENTRY>_BEARER`.
            credentials: Such a secret for each scheme, by name.
            client_id: For OAuth client credentials.
            client_secret: For OAuth client credentials.
            refresh_token: From a user's OAuth login. Access tokens are fetched with it.
            on_refresh_token: Called with each refresh token that replaces it, to save it.
            timeout: Seconds for each whole attempt, or None to wait for ever.
            max_retries: How often a request that is safe to repeat is sent again.
            headers: Sent with every request to the API's own origin.
            query: Added to the query of every request.
            body: Members that are added to the body of every request that has one.
            check_arguments: If false, an argument that fails its check is still sent.
            on_response: Called with every `Reply`, errors and redirects included.
            strict: Raise `FieldError` on decoding instead of on reading the field.
            max_response_bytes: The largest reply, after decompression.
            max_pages: The most pages that one walk through a list may fetch.
            max_requests: The most requests that one run of a program may send.
            http_client: Used instead of a pool of our own, and never closed.
        """
        connection = connect(
            self._package,
            is_async=self._is_async,
            base_url=base_url,
            servers=servers,
            server_variables=server_variables,
            token=token,
            credentials=credentials,
            client_id=client_id,
            client_secret=client_secret,
            refresh_token=refresh_token,
            on_refresh_token=on_refresh_token,
            timeout=timeout,
            max_retries=max_retries,
            headers=headers,
            query=query,
            body=body,
            check_arguments=check_arguments,
            on_response=on_response,
            strict=strict,
            max_response_bytes=max_response_bytes,
            max_pages=max_pages,
            max_requests=max_requests,
            http_client=http_client,
        )
        self._use(connection, owns_driver=True)

    def with_options(self, **changes: Unpack[runtime.ClientOptions[H, S, N]]) -> Self:
        """A client like this one but for the given options. Mappings are added to.

        It shares this client's connections, and closing it leaves them open.
        """
        if unknown := changes.keys() - runtime.ClientOptions.__annotations__.keys():
            raise TypeError(f"with_options() has no option {min(unknown)!r}")
        client = object.__new__(type(self))
        own = {k: v for k, v in vars(self).copy().items() if k not in self._resources}
        vars(client).update(own)
        connection = self._connection.with_options(**changes)
        client._use(connection, owns_driver="http_client" in changes)
        return client

    def _use(self, connection: Connection, owns_driver: bool) -> None:
        self._connection = connection
        self._session = connection.session
        self._driver: D = connection.session.driver
        self._owns_driver = owns_driver

    def _run(self, program: str, holes: Mapping[str, Any]) -> Flow[Results]:
        if not isinstance(program, str):
            raise ArgumentError("run: expected the text of a program")
        plan = compiled(self._package, program, holes)
        return _executor()(plan, {self._package.catalog["id"]: self._connection}, holes)

    def __repr__(self) -> str:
        base_url = self._session.options.secrets.scrub(self._session.options.base_url)
        return (
            f"<{type(self).__name__} for {self._package.catalog['id']} at {base_url}>"
        )

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        _mount(cls)


class BaseClient(_BaseClient[SyncDriver, httpx2.Client, str, N]):
    _is_async = False

    def run(self, program: str, /, **holes: object) -> Results:
        """Run a program, and give all the rows of each of its roots.

        Rows are JSON-valued dicts, keyed by catalog name. `holes` are the values of the
        program's `$names`. Every failure is a `ProgramError`, and one that can be found
        by checking the program is found before anything is sent.
        """
        return self._driver.run(self._run(program, holes))

    def request(
        self,
        method: str,
        path: str,
        /,
        *,
        query: Mapping[str, object] | None = None,
        json: object = OMIT,
    ) -> Reply:
        """Send a request to any path under the base URL, with the client's credentials,
        retries and errors. Only `GET`, `HEAD` and `OPTIONS` count as safe to repeat."""
        return self._driver.run(self._connection.request(method, path, query, json))

    def close(self) -> None:
        """Close the connections that this client opened. Later calls fail."""
        if self._owns_driver:
            self._driver.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


class AsyncBaseClient(
    _BaseClient[
        "AsyncDriver", httpx2.AsyncClient | FakeHttpClient, str | Awaitable[str], N
    ]
):
    _is_async = True

    async def run(self, program: str, /, **holes: object) -> Results:
        """Run a program, and give all the rows of each of its roots. See `Client.run`."""
        return await self._driver.run(self._run(program, holes))

    async def request(
        self,
        method: str,
        path: str,
        /,
        *,
        query: Mapping[str, object] | None = None,
        json: object = OMIT,
    ) -> Reply:
        """Send a request to any path under the base URL. See `Client.request`."""
        flow = self._connection.request(method, path, query, json)
        return await self._driver.run(flow)

    async def close(self) -> None:
        """Close the connections that this client opened. Later calls fail."""
        if self._owns_driver:
            await self._driver.close()

    aclose = close

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.close()


def compiled(api: Api, program: str, holes: Mapping[str, Any]) -> PreparedPlan:
    """The plan of a program that is run with these holes."""
    names = frozenset(name for name, value in holes.items() if value is not OMIT)
    return _compile(
        api, program, names, frozenset(n for n in names if holes[n] is None)
    )


@cache
def _executor() -> Callable[..., Flow[Results]]:
    """Only a client that runs a program loads it."""
    from ..runtime.program.execute import execute

    return execute


@lru_cache(maxsize=64)
def _compile(
    api: Api, program: str, names: frozenset[str], nulls: frozenset[str]
) -> PreparedPlan:
    """A plan holds no date or hole value, so one run's serves the next."""
    from ..lang.compiler import compile_for_run
    from ..lang.scope import Scope
    from ..runtime.program.prepared import PreparedPlan

    plan = compile_for_run(program, Scope.of_client(api.catalog), names, nulls)
    return PreparedPlan(plan, [api.catalog["id"]])


T = TypeVar("T")

Arguments = Mapping[str, Any] | None


class _BaseResource:
    """A method passes its program and holes to the helper for its kind of result.

    The model argument types that result. `_call` and `_rows` take their type from the
    method's own annotation instead.
    """

    _entity: ClassVar[str] = ""
    _resources: ClassVar[Mapping[str, tuple[str, str]]]

    def __init__(
        self, driver: Any, session: HttpSession, package: Package, entity: str = ""
    ) -> None:
        self._driver = driver
        self._session = session
        self._package = package
        self._caller = Caller(session, package, entity or self._entity)
        self._others: dict[str, Self] = {}

    def _of(self, entity: str) -> Self:
        """This resource, for a method that belongs to another entity than `_entity`."""
        if entity not in self._others:
            shared = self._driver, self._session, self._package
            self._others[entity] = type(self)(*shared, entity)
        return self._others[entity]

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        _mount(cls)


class Resource(_BaseResource):
    _driver: SyncDriver

    def _call(self, program: str, row: object = None, /, **holes: Any) -> T:  # type: ignore[type-var]
        result: T = self._driver.run(self._caller.call(program, row, holes))
        return result

    def _rows(self, program: str, row: object = None, /, **holes: Any) -> T:  # type: ignore[type-var]
        result: T = self._caller.rows(program, row, holes)
        return result

    def _get(self, _: type[T], program: str, row: object = None, /, **holes: Any) -> T:
        result: T = self._driver.run(self._caller.get(program, row, holes))
        return result

    def _list(
        self, _: type[T], program: str, row: object = None, /, **holes: Any
    ) -> Rows[T]:
        return Rows(self._driver, self._caller.listing(program, row, holes))

    def _write(
        self, _: type[T], program: str, row: object = None, /, **holes: Any
    ) -> T:
        result: T = self._driver.run(self._caller.write(program, row, holes))
        return result

    def _write_many(
        self, _: type[T], program: str, row: object = None, /, **holes: Any
    ) -> list[T]:
        return self._write(list, program, row, **holes)

    def _send(self, program: str, row: object = None, /, **holes: Any) -> Reply:
        return self._write(Reply, program, row, **holes)

    def _one(
        self,
        model: type[T] | None,
        name: str,
        row: object,
        fetch: bool,
        given: Arguments = None,
    ) -> T | None:
        return self._many(model, name, row, fetch, given).first()

    def _many(
        self,
        _: type[T] | None,
        name: str,
        row: object,
        fetch: bool,
        given: Arguments = None,
    ) -> Rows[T]:
        return Rows(self._driver, self._caller.related(name, row, fetch, given))


class AsyncResource(_BaseResource):
    _driver: AsyncDriver

    async def _call(self, program: str, row: object = None, /, **holes: Any) -> T:
        result: T = await self._driver.run(self._caller.call(program, row, holes))
        return result

    def _rows(self, program: str, row: object = None, /, **holes: Any) -> T:  # type: ignore[type-var]
        result: T = self._caller.rows(program, row, holes)
        return result

    async def _get(
        self, _: type[T], program: str, row: object = None, /, **holes: Any
    ) -> T:
        result: T = await self._driver.run(self._caller.get(program, row, holes))
        return result

    def _list(
        self, _: type[T], program: str, row: object = None, /, **holes: Any
    ) -> AsyncRows[T]:
        return AsyncRows(self._driver, self._caller.listing(program, row, holes))

    async def _write(
        self, _: type[T], program: str, row: object = None, /, **holes: Any
    ) -> T:
        result: T = await self._driver.run(self._caller.write(program, row, holes))
        return result

    async def _write_many(
        self, _: type[T], program: str, row: object = None, /, **holes: Any
    ) -> list[T]:
        return await self._write(list, program, row, **holes)

    async def _send(self, program: str, row: object = None, /, **holes: Any) -> Reply:
        return await self._write(Reply, program, row, **holes)

    async def _one(
        self,
        model: type[T] | None,
        name: str,
        row: object,
        fetch: bool,
        given: Arguments = None,
    ) -> T | None:
        return await self._many(model, name, row, fetch, given).first()

    def _many(
        self,
        _: type[T] | None,
        name: str,
        row: object,
        fetch: bool,
        given: Arguments = None,
    ) -> AsyncRows[T]:
        return AsyncRows(self._driver, self._caller.related(name, row, fetch, given))
