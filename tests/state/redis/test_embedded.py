import os
import signal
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


@pytest.mark.parametrize(
    "torn", [b"", b"*1\r\n$5\r\nMULTI\r\n*3\r\n$3\r\nSET\r\n$9\r\nmumd:kept\r\n$4\r\nlo"]
)
def test_the_zeros_of_a_power_cut_are_dropped_from_the_log(torn):
    with open_store({"state": "state"}) as store:
        store.one("SET", "mumd:kept", bytes(100))
    [log] = Path("state").glob("appendonlydir/*.incr.aof")
    log.write_bytes(log.read_bytes() + torn + bytes(200_000))
    for _ in range(2):
        with open_store({"state": "state"}) as store:
            assert store.one("GET", "mumd:kept") == bytes(100)
            store.one("SET", "mumd:later", 1)


def test_the_advice_for_a_damaged_log_works():
    with open_store({"state": "state"}) as store:
        store.one("SET", "mumd:kept", 1)
    [log] = Path("state").glob("appendonlydir/*.incr.aof")
    log.write_bytes(log.read_bytes() + b"rubbish\r\n")
    with pytest.raises(MumdError) as failure:
        open_store({"state": "state"})
    subprocess.run(str(failure.value).split("`")[1], shell=True, input=b"y\n", check=True)
    with open_store({"state": "state"}) as store:
        assert store.one("GET", "mumd:kept") == b"1"


def test_the_last_user_stops_a_server_whose_supervisor_was_killed():
    with open_store({"state": "state"}) as store:
        pid = server_info(store)["process_id"]
        supervisor = subprocess.run(["ps", "-o", "ppid=", "-p", pid], capture_output=True).stdout
        os.kill(int(supervisor), signal.SIGKILL)
    wait_until(lambda: not is_running(pid), 10)


def test_a_reader_starts_its_server_again():
    with open_store({"state": "state"}) as store:
        store.one("SET", "mumd:kept", 1)
        os.kill(int(pid := server_info(store)["process_id"]), signal.SIGKILL)
        wait_until(lambda: not is_running(pid))
        assert store.one("GET", "mumd:kept") == b"1"
