"""X's filtered stream, of API v2."""

import math
import time
from collections.abc import Generator, Iterator
from typing import Any

import httpx

from mumd.consumers import limits
from mumd.consumers.collectors.subscription import Disconnected, StreamMessage, doubling
from mumd.consumers.formats import twitter_v2
from mumd.errors import MumdError
from mumd.settings.collect import XSettings

STREAM = "/2/tweets/search/stream"
RULES = f"{STREAM}/rules"
TAG = "mumd"  # marks our rules. Those of the app's other users are left alone.
_FIELDS = {
    "tweet.fields": "author_id,created_at,edit_history_tweet_ids,geo,lang,note_tweet,referenced_tweets",
    "expansions": "author_id,geo.place_id,referenced_tweets.id",
    "place.fields": "full_name",
}
SILENCE_S = 25  # X sends a line break every 20 seconds
_BACKFILL_MINUTES = 5

# The three schedules of X's page "Handling disconnections". It gives the last no ceiling, but a rate
# limit's window is 15 minutes.
HTTP_BACKOFF = doubling(5, 320)
RATE_BACKOFF = doubling(60, 960)


def network_backoff(failures: int) -> float:
    return min(0.25 * failures, 16)


class FilteredStream:
    """X has no cursor. Ours is the time of the last message, which says how much to backfill."""

    name, format = "x", twitter_v2.NAME

    def __init__(self, settings: XSettings, places: list[str]) -> None:
        if not settings.x_token:
            raise MumdError("X needs the bearer token of your app: set MUMD_X_TOKEN.")
        self._settings, self._token = settings, settings.x_token.get_secret_value()
        # X bills by the post, so it should do the filtering by place.
        anywhere = " OR ".join('place:"{}"'.format(place.replace('"', r"\"")) for place in places)
        rules = [f"({rule}) ({anywhere})" if anywhere else rule for rule in settings.rule]
        self._rules = list(dict.fromkeys(rules or filter(None, [anywhere])))
        self._rules_are_set = False

    def listen(self, cursor: str | None) -> Generator[StreamMessage | None, None, None]:
        headers = {"Authorization": f"Bearer {self._token}"}
        try:
            with httpx.Client(base_url=self._settings.x_api, headers=headers, timeout=SILENCE_S) as client:
                if not self._rules_are_set:
                    self._set_rules(client)
                    self._rules_are_set = True
                with client.stream("GET", STREAM, params=_FIELDS | self._backfill(cursor)) as response:
                    self._check(response)
                    for line in _lines(response):
                        yield StreamMessage(line, repr(time.time())) if line else None
        except httpx.HTTPError as error:
            raise Disconnected(self._private(f"{type(error).__name__}: {error}"), network_backoff) from None
        raise Disconnected("X closed the stream", network_backoff)

    def _backfill(self, cursor: str | None) -> dict[str, str]:
        if not (cursor and self._settings.backfill):
            return {}
        missed = math.ceil((time.time() - float(cursor)) / 60)
        return {"backfill_minutes": str(min(max(missed, 1), _BACKFILL_MINUTES))}

    def _set_rules(self, client: httpx.Client) -> None:
        """With no rule given, the app's rules stay as they are."""
        present = list(self._present_rules(client))
        if not (self._rules or present):
            raise MumdError("The app has no stream rules, so X would send nothing: give --rule or --place.")
        stale = [
            rule["id"] for rule in present if rule.get("tag") == TAG and rule["value"] not in self._rules
        ]
        if self._rules and stale:
            self._answer(client.post(RULES, json={"delete": {"ids": stale}}))
        values = {rule["value"] for rule in present}
        if missing := [{"value": rule, "tag": TAG} for rule in self._rules if rule not in values]:
            errors = self._answer(client.post(RULES, json={"add": missing})).get("errors") or []
            for error in errors:
                if error.get("title") != "DuplicateRule":
                    raise MumdError(f"X refused the rule {error.get('value')}: {self._said(error)}.")

    def _present_rules(self, client: httpx.Client) -> Iterator[dict[str, Any]]:
        page = self._answer(client.get(RULES))
        yield from page.get("data") or []
        while token := (page.get("meta") or {}).get("next_token"):
            page = self._answer(client.get(RULES, params={"pagination_token": token}))
            yield from page.get("data") or []

    def _answer(self, response: httpx.Response) -> dict[str, Any]:
        self._check(response)
        return _body(response)

    def _check(self, response: httpx.Response) -> None:
        if response.is_success:
            return
        status = response.status_code
        cause = f"X answered HTTP {status} ({self._said(_body(response)) or response.reason_phrase})"
        if status == 429:
            raise Disconnected(cause, RATE_BACKOFF)
        if status >= 500 or status in (408, 409):  # 409: it still counts our last connection
            raise Disconnected(cause, HTTP_BACKOFF)
        advice = "check MUMD_X_TOKEN and the app's access" if status in (401, 402, 403) else "check the flags"
        raise MumdError(f"{cause}; {advice}.")

    def _said(self, problem: dict[str, Any]) -> str:
        said = problem.get("details") or problem.get("detail") or problem.get("title") or ""
        return self._private("; ".join(said) if isinstance(said, list) else str(said))[:300].rstrip(".")

    def _private(self, text: str) -> str:
        return text.replace(self._token, "[token]")


def _body(response: httpx.Response) -> dict[str, Any]:
    response.read()
    try:
        return dict(response.json())
    except (ValueError, TypeError):
        return {}


def _lines(response: httpx.Response) -> Iterator[bytes]:
    """httpx's own would also split at the Unicode line breaks inside a post."""
    held = b""
    for data in response.iter_bytes():
        *lines, held = (held + data).split(b"\n")
        yield from map(bytes.strip, lines)
        if len(held) > limits.RECORD_BYTES:
            raise Disconnected("X sent a line with no end", HTTP_BACKOFF)
