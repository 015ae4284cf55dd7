"""Lets routes return the reader's own replies: msgspec encodes them and describes them for OpenAPI."""

import functools
from collections.abc import Callable, Sequence
from typing import Annotated, Any, TypeVar, get_type_hints

import msgspec
from fastapi import APIRouter, Depends, Query, Request, Response

from mumd.query.reader import Profiles
from mumd.query.replies import Listing

LONGEST_PAGE = 1000

T = TypeVar("T")
Endpoint = Callable[..., object]


class Routes:
    def __init__(self, prefix: str) -> None:
        self.router = APIRouter(prefix=prefix)
        self.schemas: dict[str, Any] = {}

    def add(self, method: str, path: str, tag: str) -> Callable[[Endpoint], Endpoint]:
        def register(endpoint: Endpoint) -> Endpoint:
            @functools.wraps(endpoint)
            def encoded(**arguments: Any) -> Response:
                body = msgspec.json.encode(endpoint(**arguments))
                headers = arguments["page"].headers if "page" in arguments else None
                return Response(body, headers=headers, media_type="application/json")

            replies = self._describe(get_type_hints(endpoint)["return"])
            self.router.add_api_route(
                path, encoded, methods=[method], tags=[tag], response_model=None, responses=replies
            )
            return endpoint

        return register

    def _describe(self, reply: object) -> dict[int | str, dict[str, Any]]:
        (schema,), components = msgspec.json.schema_components(
            [reply], ref_template="#/components/schemas/{name}"
        )
        self.schemas |= components
        return {
            200: {"content": {"application/json": {"schema": schema}}},
            "default": {"description": 'A refusal: `{"detail": "One sentence."}`'},
        }


class Page:
    """A page is a plain list, as in the CLI. A Link header points to the next one."""

    def __init__(self, request: Request, limit: int, offset: int, deepest: int) -> None:
        self._request, self.limit, self.offset, self._deepest = request, limit, offset, deepest
        self.reach = offset + limit + 1  # one more shows whether there is a next page
        self.headers: dict[str, str] = {}

    def of(self, items: Sequence[T]) -> list[T]:
        """The page of a whole list."""
        return self.counted(Listing(items[self.offset : self.offset + self.limit], len(items)))

    def counted(self, items: Listing[T]) -> list[T]:
        """A page that the reader has already cut."""
        self.headers["X-Total-Count"] = str(items.total)
        self._link(items.total)
        return items

    def of_first(self, items: Sequence[T]) -> list[T]:
        """The page of a ranking that was computed only as far as `reach`."""
        self._link(len(items))
        return list(items[self.offset : self.offset + self.limit])

    def _link(self, length: int) -> None:
        if length > (end := self.offset + self.limit) and end <= self._deepest:
            query = self._request.url.include_query_params(offset=end).query
            path = (
                self._request.headers.get("x-forwarded-prefix", "").rstrip("/") + self._request.scope["path"]
            )
            self.headers["Link"] = f'<{path}?{query}>; rel="next"'


def paged(default: int, deepest: int = 2**40) -> Any:
    async def page(
        request: Request,
        limit: Annotated[int, Query(ge=1, le=LONGEST_PAGE)] = default,
        offset: Annotated[int, Query(ge=0, le=deepest)] = 0,
    ) -> Page:
        return Page(request, limit, offset, deepest)

    return Depends(page)


async def _reader(request: Request) -> Profiles:
    profiles: Profiles = request.app.state.profiles
    return profiles


Reader = Annotated[Profiles, Depends(_reader)]
