"""Decides which requests are answered, and tells browsers what a page may do."""

import base64
import hmac
from urllib.parse import urlsplit

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import JSONResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from mumd.reports.assets import policy
from mumd.settings.web import is_loopback

LARGEST_BODY = 2**20
_OPEN_PATH = "/healthz"  # probes bring no token, and it tells them nothing else
_HEADERS = {
    "Content-Security-Policy": policy("'self'") + "; connect-src 'self'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


def refusal(status: int, sentence: str, headers: dict[str, str] | None = None) -> Response:
    return JSONResponse({"detail": sentence}, status, headers)


class Guard:
    """With a token, a request must bring it. Without one, it must be addressed to this machine."""

    def __init__(self, app: ASGIApp, token: str | None) -> None:
        self._app, self._token = app, token and token.encode()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in _HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        # Routes match the path as it was sent, so that the %2F in a user's id does not split it.
        scope = {**scope, "path": scope["raw_path"].decode(errors="replace")}
        headers = Headers(scope=scope)
        answer = self._refuse_unauthorised(scope["path"], headers) or _refuse_body(headers) or self._app
        await answer(scope, receive, send_with_headers)

    def _refuse_unauthorised(self, path: str, headers: Headers) -> Response | None:
        if not self._token:
            # Stops DNS rebinding: such a request names the other site in its Host header.
            if _names_loopback(headers.get("host", "")):
                return None
            return refusal(400, "Without a token, mumd answers only to localhost, 127.0.0.1 or [::1].")
        if path == _OPEN_PATH or hmac.compare_digest(
            _token_in(headers.get("authorization", "")), self._token
        ):
            return None
        sentence = "Send the token as a bearer token, or as the password with any user name."
        return refusal(401, sentence, {"WWW-Authenticate": 'Basic realm="mumd", charset="UTF-8"'})


def _names_loopback(host: str) -> bool:
    try:
        return is_loopback(urlsplit(f"//{host}").hostname or "")
    except ValueError:
        return False


def _token_in(authorization: str) -> bytes:
    scheme, _, credentials = authorization.encode("latin-1").partition(b" ")
    if scheme.lower() == b"bearer":
        return credentials
    try:
        return base64.b64decode(credentials).partition(b":")[2]
    except ValueError:
        return b""


def _refuse_body(headers: Headers) -> Response | None:
    if "transfer-encoding" in headers:
        return refusal(411, "A body needs a Content-Length.")
    if int(headers.get("content-length", 0)) > LARGEST_BODY:
        return refusal(413, f"A body can have at most {LARGEST_BODY:,} bytes: send fewer items at a time.")
    return None
