"""Lets routes return the reader's own replies: msgspec encodes them and describes them for OpenAPI."""

import functools
from collections.abc import Callable, Sequence
from typing import Annotated, Any, TypeVar, get_type_hints

import msgspec
from fastapi import APIRouter, Depends, Query, Request, Response

from mumd.query.reader import Profiles

LONGEST_PAGE = 1000
DEEPEST_OFFSET = 100_000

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

    def __init__(self, request: Request, limit: int, offset: int) -> None:
        self._request, self.limit, self.offset = request, limit, offset
        self.reach = offset + limit + 1  # one more shows whether there is a next page
        self.headers: dict[str, str] = {}

    def of(self, items: Sequence[T]) -> list[T]:
        end = self.offset + self.limit
        if len(items) > end and end <= DEEPEST_OFFSET:
            query = self._request.url.include_query_params(offset=end).query
            self.headers["Link"] = f'<{self._request.scope["path"]}?{query}>; rel="next"'
        return list(items[self.offset : end])


def paged(default: int) -> Any:
    async def page(
        request: Request,
        limit: Annotated[int, Query(ge=1, le=LONGEST_PAGE)] = default,
        offset: Annotated[int, Query(ge=0, le=DEEPEST_OFFSET)] = 0,
    ) -> Page:
        return Page(request, limit, offset)

    return Depends(page)


async def _reader(request: Request) -> Profiles:
    profiles: Profiles = request.app.state.profiles
    return profiles


Reader = Annotated[Profiles, Depends(_reader)]
