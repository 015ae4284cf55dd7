"""The dashboard as it is deployed: with a token, behind a proxy, and beside a running service."""

import json
import ssl
import subprocess
import tempfile
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

import httpx
import pytest
from playwright.sync_api import expect

from mumd.state.redis.embedded import server_binary
from tests.consumers.kafka.conftest import broker as broker
from tests.helpers import MUMD, counts_in, post_counts, redis_server, restore
from tests.web.browser import visit
from tests.web.conftest import TOKEN, served


@contextmanager
def tls_proxy(target, folder):
    """Serves `target` over HTTPS under /mumd/, with a public name as the Host. Yields its URL."""

    class Proxy(BaseHTTPRequestHandler):
        def do_GET(self):
            if not self.path.startswith("/mumd/"):
                return self.send_error(404)
            headers = {name.lower(): value for name, value in self.headers.items()} | {
                "host": "mumd.example",
                "x-forwarded-prefix": "/mumd",
            }
            body = self.rfile.read(int(headers.get("content-length", 0)))
            reply = client.request(
                self.command, self.path.removeprefix("/mumd/"), headers=headers, content=body
            )
            self.send_response_only(reply.status_code)
            for header in reply.headers.items():
                self.send_header(*header)
            self.end_headers()
            return self.wfile.write(reply.content)

        do_POST = do_GET

    request = "req -x509 -newkey rsa:2048 -nodes -subj /CN=proxy -addext subjectAltName=IP:127.0.0.1"
    command = ["openssl", *request.split(), "-keyout", "key.pem", "-out", "certificate.pem"]
    subprocess.run(command, cwd=folder, check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(folder / "certificate.pem", folder / "key.pem")
    with (
        httpx.Client(base_url=target, trust_env=False) as client,
        ThreadingHTTPServer(("127.0.0.1", 0), Proxy) as proxy,
    ):
        proxy.socket = tls.wrap_socket(proxy.socket, server_side=True, do_handshake_on_connect=False)
        threading.Thread(target=proxy.serve_forever, args=[0.05], daemon=True).start()
        try:
            yield f"https://127.0.0.1:{proxy.server_port}/mumd/"
        finally:
            proxy.shutdown()


@pytest.fixture
def signed_in(browser):
    """A page whose user gives the token when the browser asks for a password."""
    with browser.new_context(
        http_credentials={"username": "ann", "password": TOKEN}, ignore_https_errors=True
    ) as context:
        yield context.new_page()


def test_the_token_works_behind_a_tls_proxy(signed_in, shown_state, tmp_path):
    with served(shown_state, serve_token=TOKEN) as target, tls_proxy(target, tmp_path) as url:
        trusted = ssl.create_default_context(cafile=tmp_path / "certificate.pem")
        with httpx.Client(base_url=url, verify=trusted, trust_env=False) as client:
            assert client.get("api/topics").status_code == 401
            client.headers["Authorization"] = f"Bearer {TOKEN}"
            first = client.get("api/topics?limit=4")
            second = client.get(first.url.join(first.links["next"]["url"]))
            assert first.json() + second.json() == client.get("api/topics?limit=8").json()
        expect(visit(signed_in, url, "#/users/wonk_1")).to_contain_text("Interests over time")

        signed_in.goto(url + "docs")
        signed_in.get_by_role("button", name="Authorize").click()
        signed_in.locator(".auth-container input").fill(TOKEN)
        signed_in.locator(".auth-container .authorize").click()
        signed_in.locator(".btn-done").click()
        signed_in.locator('[data-path="/api/rank"]').click()
        with signed_in.expect_response(url + "api/rank") as answered:
            signed_in.get_by_role("button", name="Execute").click()
        assert answered.value.ok and answered.value.request.headers["authorization"] == f"Bearer {TOKEN}"


def test_a_server_with_another_token_asks_to_sign_in(signed_in, shown_state):
    with served(shown_state, serve_token=TOKEN) as url:
        main = visit(signed_in, url, "#/topics")
    expect(main).to_contain_text("The server is away")
    with served(shown_state, serve=urlsplit(url).port, serve_token=f"another-{TOKEN}"):
        expect(main).to_contain_text("Sign in again")
    with served(shown_state, serve=urlsplit(url).port, serve_token=TOKEN):
        signed_in.get_by_role("button", name="Sign in").click()
        expect(main.locator("h1")).to_have_text("Topics")


def test_the_dashboard_of_a_service_on_kafka_outlives_a_redis_outage(page, broker, posts, model_snapshot):
    topic = broker.create_topic()

    def send(some):
        broker.send(topic, [json.dumps(post).encode() for post in some.to_dicts()])

    with tempfile.TemporaryDirectory() as folder:
        place = {"redis": f"unix://{folder}/r.sock"}
        command = [*MUMD, "run", "--kafka", broker.address, "--topic", topic, "--frozen", "--serve", "0"]
        with subprocess.Popen(
            [*command, "--redis", place["redis"]], stderr=subprocess.PIPE, text=True
        ) as service:
            try:
                url = next(line for line in service.stderr if "dashboard is at" in line).split()[-1]
                with redis_server(server_binary(), folder, "--appendfsync", "always"):
                    restore(place, model_snapshot)
                    send(posts[:1000])
                    main = visit(page, url, "#/")
                    expect(main.locator(".figures")).to_contain_text("1,000", timeout=60_000)
                expect(main).to_contain_text("Redis is away")
                send(posts[1000:2000])
                with redis_server(server_binary(), folder):
                    expect(main.locator(".figures")).to_contain_text("2,000", timeout=60_000)
                    expect(page.locator("#state")).to_have_text("Live")
                    assert post_counts(place) == counts_in(posts[:2000])
            finally:
                service.kill()
