import subprocess
import sys
from pathlib import Path

import pytest

from mumd.errors import MumdError
from mumd.state.redis.namespace import server_info
from tests.helpers import open_store, wait_until


def is_running(pid):
    state = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True, text=True).stdout
    return state.strip()[:1] not in ("", "Z")


def test_the_server_is_shared_outlives_its_starter_and_keeps_its_data():
    starter = open_store({"state": "state"})
    with open_store({"state": "state"}) as other:
        pid = server_info(starter)["process_id"]
        starter.close()
        other.one("SET", "mumd:kept", 1)
        assert server_info(other)["process_id"] == pid
    assert not is_running(pid)
    with open_store({"state": "state"}) as reopened:
        assert reopened.one("GET", "mumd:kept") == b"1"


def test_the_server_stops_when_its_only_user_is_killed():
    program = (
        "from mumd.state.redis.namespace import Store, server_info;"
        "from mumd.settings.state import StateSettings;"
        "store = Store(StateSettings(), True); print(server_info(store)['process_id'], flush=True); input()"
    )
    with subprocess.Popen(
        [sys.executable, "-c", program], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as user:
        pid = int(user.stdout.readline())
        assert is_running(pid)
        user.kill()
    wait_until(lambda: not is_running(pid), 10)


def test_the_state_is_private_and_works_in_a_deep_folder():
    folder = Path("a folder with a long name" * 6, "state")
    with open_store({"state": folder}) as store:
        assert server_info(store)["tcp_port"] == "0"
        assert [path for path in (folder, folder / "valkey.sock") if path.stat().st_mode & 0o077] == []


def test_a_damaged_log_is_reported_and_left_as_it_is():
    with open_store({"state": "state"}) as store:
        store.one("SET", "mumd:kept", 1)
    [log] = Path("state").glob("appendonlydir/*.incr.aof")
    log.write_bytes(b"rubbish\r\n" + log.read_bytes())
    damaged = log.read_bytes()
    with pytest.raises(MumdError, match="did not start: Bad file format"):
        open_store({"state": "state"})
    assert log.read_bytes() == damaged
