import json
from urllib.parse import quote

import httpx
import pytest

from mumd.errors import MumdError
from mumd.settings.web import ServeSettings
from mumd.web.guard import LARGEST_BODY
from tests.cli.running import run
from tests.helpers import flags, mumd
from tests.web.conftest import ODD_NAMES, TOKEN, served


@pytest.mark.parametrize(
    ("command", "path"),
    [
        ("profile wonk_1", "users/wonk_1"),
        ("similar wonk_1", "users/wonk_1/similar"),
        ("users wonk", "users?prefix=wonk"),
        ("audience 0", "topics/0/audience"),
        ("group-history", "groups/history"),
        ("timeline topic 0", "timeline?kind=topic&id=0"),
        *((name, name) for name in ["status", "topics", "stories", "groups", "trending", "events"]),
        ("associations", "associations"),
        ("users onk_1 --sort name --offset 2", "users?q=onk_1&sort=name&offset=2"),
        ("similar wonk_1 --active-days 1", "users/wonk_1/similar?active_days=1"),
        ("profile wonk_1 --since 2025-04 --until 2025-05", "users/wonk_1?since=2025-04&until=2025-05"),
        ("history wonk_1 --by week", "users/wonk_1/history?by=week"),
        ("compare wonk_1 pixel_1", "compare?user=wonk_1&user=pixel_1"),
        ("compare --period 2025-03 --period 2025-05", "compare?period=2025-03&period=2025-05"),
        ("members 0 --sort typical", "groups/0/members?sort=typical"),
        ("topics ballot", "topics?q=ballot"),
        ("topic 0", "topics/0"),
        ("themes", "themes"),
    ],
)
def test_a_route_gives_the_same_json_as_its_command(client, shown_state, command, path):
    printed = json.loads(run(*command.split(), "--json", *flags(shown_state)))
    assert client.get(f"api/{path}").json() == printed
    assert printed or command == "trending"
    assert run(*command.split(), *flags(shown_state)).strip()


def test_texts_are_classified_and_ranked_as_on_the_command_line(client, shown_state):
    texts = ["sourdough recipe with garlic", "the ballot and the election campaign"]
    ranked = client.post("api/rank", json={"texts": texts, "user": "wonk_1"}).json()
    assert [text["index"] for text in ranked] == [1, 0]
    assert ranked == json.loads(run("rank", *texts, "--user", "wonk_1", "--json", *flags(shown_state)))
    classified = client.post("api/classify", json={"texts": texts}).json()
    assert classified == json.loads(run("classify", *texts, "--json", *flags(shown_state)))


def test_pages_link_on_until_the_list_ends(client):
    found, reply = [], client.get("api/topics?limit=4")
    while "next" in reply.links:
        found, reply = found + reply.json(), client.get(reply.links["next"]["url"])
    assert len(found) >= 8 and found + reply.json() == client.get("api/topics").json()


@pytest.mark.parametrize("name", ODD_NAMES)
def test_any_name_can_be_asked_for(client, name):
    path = f"api/users/@{quote(name, safe='')}"
    assert client.get(path).json()["user"] == name and client.get(f"{path}/similar").json()


def test_many_profiles_come_in_order_with_null_for_a_stranger(client):
    found = client.post("api/profiles", json={"users": ["wonk_2", "nobody", "wonk_1"]}).json()
    assert [one and one["user"] for one in found] == ["wonk_2", None, "wonk_1"]


@pytest.mark.parametrize(
    ("path", "status", "cause"),
    [
        ("users/nobody", 404, "no profile of nobody"),
        ("users/nobody/similar", 404, "no profile of nobody"),
        ("topics/9999/audience", 404, "no topic 9999"),
        ("groups/9999", 404, "no group 9999"),
        ("groups/9999/members", 404, "no group 9999"),
        ("topics/9999", 404, "no topic 9999"),
        ("topics?limit=0", 422, "limit"),
        ("users/wonk_1?since=lately", 422, "time lately"),
        ("users/wonk_1?since=2025&until=2024", 422, "is empty"),
        ("compare?user=wonk_1", 422, "two users"),
        ("compare?user=wonk_1&period=2025&period=1999", 422, "wonk_1, 1999"),
    ],
)
def test_a_bad_question_gets_one_sentence(client, path, status, cause):
    reply = client.get(f"api/{path}")
    assert reply.status_code == status and cause in reply.json()["detail"]


def test_an_oversized_body_and_a_foreign_host_are_refused(client):
    assert client.post("api/classify", json={"texts": ["a" * LARGEST_BODY]}).status_code == 413
    assert client.get("api/status", headers={"Host": "other.example"}).status_code == 400


def test_no_route_writes(client, shown_state):
    paths = client.get("openapi.json").json()["paths"]
    posts = {path for path, methods in paths.items() if set(methods) != {"get"}}
    assert posts == {"/api/profiles", "/api/classify", "/api/rank", "/api/compare"}
    before = client.get("api/status").json()
    client.post("api/classify", json={"texts": ["rocket orbit neverseenbefore"]}).raise_for_status()
    assert client.get("api/status").json() == before


def test_a_token_guards_everything_but_the_health_probe(shown_state):
    with served(shown_state, serve_token=TOKEN) as url, httpx.Client(base_url=url, trust_env=False) as client:
        paths = ("", "api/status", "metrics", "healthz")
        assert [client.get(path).status_code for path in paths] == [401, 401, 401, 200]
        assert client.get("api/status", headers={"Authorization": "Bearer wrong"}).status_code == 401
        assert client.get("api/status", headers={"Authorization": f"Bearer {TOKEN}"}).is_success
        assert "mumd_state_users" in client.get("metrics", auth=("anyone", TOKEN)).text


def test_the_sample_of_every_body_is_answered(client):
    schema = client.get("openapi.json").json()
    for path in ("/api/profiles", "/api/classify", "/api/rank", "/api/compare"):
        name = schema["paths"][path]["post"]["requestBody"]["content"]["application/json"]["schema"]["$ref"]
        (sample,) = schema["components"]["schemas"][name.rpartition("/")[2]]["examples"]
        assert client.post(path, json=sample).raise_for_status().json()


def test_an_empty_token_is_refused(shown_state, monkeypatch):
    monkeypatch.setenv("MUMD_SERVE_TOKEN", "")
    with pytest.raises(MumdError, match="MUMD_SERVE_TOKEN is empty"):
        run("serve", "--port", 0, *flags(shown_state))
    assert not ServeSettings.load({}).serve  # a command that serves nothing needs none


def test_an_address_other_than_loopback_is_refused_without_a_token(shown_state):
    refusal = mumd("serve", "--host", "192.0.2.1", *flags(shown_state), check=False)
    assert refusal.returncode == 1 and "needs a token" in refusal.stderr
