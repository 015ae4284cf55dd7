"""Puts the API, the dashboard, the OpenAPI page and the probes together."""

from importlib.metadata import version

from fastapi import APIRouter, FastAPI, HTTPException, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse, HTMLResponse, PlainTextResponse
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest
from starlette.types import ASGIApp

from mumd.errors import MumdError
from mumd.query.errors import BadQuestion, Unknown
from mumd.query.reader import Profiles
from mumd.reports.assets import ASSETS
from mumd.reports.dashboard import STYLES, frame, scripts_with
from mumd.reports.page import element, linked
from mumd.web import api
from mumd.web.guard import Guard, refusal
from mumd.web.metrics import Timing, registry_of
from mumd.web.routing import Reader

_STATUSES: dict[type[Exception], int] = {Unknown: 404, BadQuestion: 422}
_pages = APIRouter(include_in_schema=False)


def create_app(profiles: Profiles, token: str | None) -> ASGIApp:
    app = FastAPI(
        title="mumd",
        summary="Topic profiles of everyone on a stream of short posts. Nothing here writes.",
        version=version("mumd"),
        docs_url=None,  # FastAPI's own pages load from the internet
        redoc_url=None,
        redirect_slashes=False,  # behind a proxy, the redirect would name the wrong scheme and host
        servers=[{"url": "."}],  # a proxy may serve it under any path
        exception_handlers={MumdError: _explain_fault, RequestValidationError: _explain_bad_request},
    )
    app.state.profiles, app.state.registry = profiles, registry_of(profiles)
    app.include_router(api.routes.router)
    app.include_router(_pages)
    app.openapi()["components"]["schemas"] |= api.routes.schemas
    if token:
        app.openapi()["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
        app.openapi()["security"] = [{"token": []}]
    return Guard(Timing(app, app.state.registry), token)


async def _explain_fault(_: Request, fault: Exception) -> Response:
    return refusal(_STATUSES.get(type(fault), 503), str(fault))


async def _explain_bad_request(_: Request, error: RequestValidationError) -> Response:
    fault = error.errors()[0]
    name = next(part for part in reversed(fault["loc"]) if isinstance(part, str))
    return refusal(422, f"Bad {name}: {fault['msg']}.")


@_pages.get("/")
def dashboard() -> Response:
    return HTMLResponse(linked("mumd", frame(), STYLES, scripts_with("live.js")))


@_pages.get("/docs")
def docs() -> Response:
    body = element("div", id="swagger")
    return HTMLResponse(linked("mumd API", body, ["swagger.css"], ["swagger.js", "docs.js"]))


@_pages.get("/static/{name}")
def static(name: str, request: Request) -> Response:
    if name not in ASSETS:
        raise HTTPException(404)
    file = FileResponse(ASSETS[name], headers={"Cache-Control": "no-cache"}, stat_result=ASSETS[name].stat())
    return Response(status_code=304) if request.headers.get("if-none-match") == file.headers["etag"] else file


@_pages.get("/healthz")
def healthz(reader: Reader) -> Response:
    try:
        reader.status()
    except MumdError:
        return PlainTextResponse("The state cannot be read: /api/status says why.\n", 503)
    return PlainTextResponse("ok\n")


@_pages.get("/metrics")
def metrics(request: Request) -> Response:
    return Response(generate_latest(request.app.state.registry), media_type=CONTENT_TYPE_PLAIN_0_0_4)
