import json
from urllib.parse import quote

import httpx
import pytest

from mumd.web.guard import LARGEST_BODY
from tests.helpers import flags, mumd
from tests.web.conftest import ODD_NAMES, served

TOKEN = "sixteen-letters-or-more"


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
    ],
)
def test_a_route_gives_the_same_json_as_its_command(client, shown_state, command, path):
    printed = json.loads(mumd(*command.split(), "--json", *flags(shown_state)).stdout)
    assert client.get(f"api/{path}").json() == printed
    assert printed or command == "trending"
    assert mumd(*command.split(), *flags(shown_state)).stdout.strip()


def test_texts_are_classified_and_ranked_as_on_the_command_line(client, shown_state):
    texts = ["sourdough recipe with garlic", "the ballot and the election campaign"]
    ranked = client.post("api/rank", json={"texts": texts, "user": "wonk_1"}).json()
    assert [text["index"] for text in ranked] == [1, 0]
    assert ranked == json.loads(
        mumd("rank", *texts, "--user", "wonk_1", "--json", *flags(shown_state)).stdout
    )
    classified = client.post("api/classify", json={"texts": texts}).json()
    assert classified == json.loads(mumd("classify", *texts, "--json", *flags(shown_state)).stdout)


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
        ("topics?limit=0", 422, "limit"),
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
    assert posts == {"/api/profiles", "/api/classify", "/api/rank"}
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


def test_an_address_other_than_loopback_is_refused_without_a_token(shown_state):
    refusal = mumd("serve", "--host", "192.0.2.1", *flags(shown_state), check=False)
    assert refusal.returncode == 1 and "needs a token" in refusal.stderr
