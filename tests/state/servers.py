"""Real servers on loopback, and the faults that an operator meets."""

import socket
import subprocess
from contextlib import ExitStack, suppress
from pathlib import Path

import redis
from redis.backoff import NoBackoff
from redis.crc import REDIS_CLUSTER_HASH_SLOTS
from redis.retry import Retry

from mumd.state.redis.embedded import server_binary
from tests.helpers import wait_until

HOST = "127.0.0.1"


def free_ports(count):
    with ExitStack() as stack:
        sockets = [stack.enter_context(socket.create_server((HOST, 0))) for _ in range(count)]
        return [each.getsockname()[1] for each in sockets]


class Node:
    """One server process, whose settings and data outlive a kill."""

    def __init__(self, folder, port, lines, binary=None, arguments=()):
        self.folder, self.port, self.process = Path(folder, str(port)), port, None
        self.folder.mkdir(parents=True)
        self._command = [binary or server_binary(), self.folder.resolve() / "server.conf", *arguments]
        common = [f"bind {HOST}", f"port {port}", "logfile server.log"]
        (self.folder / "server.conf").write_text("\n".join([*common, *lines, ""]))
        retry = Retry(NoBackoff(), 2)  # Sentinel closes every connection of a server that it reconfigures
        self.client = redis.Redis(HOST, port, retry=retry, protocol=2, socket_timeout=10)
        self.url = f"redis://{HOST}:{port}"

    def __call__(self, *command):
        return self.client.execute_command(*command)

    def start(self):
        # It inherits Python's ignoring of SIGXFSZ, so a file-size limit fails a write as a full disk does.
        self.process = subprocess.Popen(self._command, cwd=self.folder, restore_signals=False)
        wait_until(self._answers)

    def _answers(self):
        assert self.process.poll() is None, (self.folder / "server.log").read_text()
        with suppress(redis.ConnectionError):
            return self.client.ping()

    @property
    def is_up(self):
        return bool(self.process) and self.process.poll() is None

    def kill(self):
        if self.process:
            self.process.kill()
            self.process.wait()
        self.client.connection_pool.disconnect()

    @property
    def replication(self):
        return self.client.info("replication")


class Servers:
    """What all set-ups have in common."""

    SETTINGS = ("appendonly yes", "save ''", "repl-diskless-sync-delay 0", "repl-ping-replica-period 1")
    nodes = sentinels = ()

    def __enter__(self):
        with ExitStack() as stack:
            stack.callback(self.__exit__)
            for node in (*self.nodes, *self.sentinels):
                node.start()
            self._join()
            self.settle()
            stack.pop_all()
        return self

    def __exit__(self, *_):
        for node in (*self.sentinels, *self.nodes):
            node.kill()

    def _join(self):
        pass

    @property
    def primaries(self):
        return [node for node in self.nodes if node.is_up and node.replication["role"] == "master"]

    def replica_of(self, primary):
        running = (node for node in self.nodes if node.is_up)
        return next(node for node in running if node.replication.get("master_port") == primary.port)

    def settle(self):
        """Start what was killed, and wait until every replica follows its primary."""
        for node in (*self.nodes, *self.sentinels):
            if not node.is_up:
                node.start()
        wait_until(self._is_settled)

    def _is_settled(self):
        links = [node.replication.get("master_link_status") for node in self.nodes]
        return links.count(None) == self.primary_count and "down" not in links

    def cut_replication(self, primary):
        """From now on the primary acknowledges writes that its replica will never get."""
        replica = self.replica_of(primary)
        primary("WAIT", 1, 1000)
        replica("CONFIG", "SET", "masteruser", "nobody", "masterauth", "wrong")
        replica("CLIENT", "KILL", "TYPE", "master")
        return replica

    def fail_over(self, primary):
        """Kill a primary and wait for its replica to take over."""
        replica = self.replica_of(primary)
        primary.kill()
        self._promote(replica)
        wait_until(lambda: replica.replication["role"] == "master")
        replica("CONFIG", "SET", "masteruser", "", "masterauth", "")
        return replica


class Single(Servers):
    primary_count = 1

    def __init__(self, folder, binary="redis-server"):
        self.nodes = [Node(folder, *free_ports(1), self.SETTINGS, binary)]
        self.url, self.client = self.nodes[0].url, self.nodes[0].client


class Cluster(Servers):
    def __init__(self, folder, primaries=3, replicas=True, binary=None, settings=()):
        count, self.primary_count = primaries * (1 + replicas), primaries
        ports = free_ports(2 * count)
        lines = [*self.SETTINGS, "cluster-enabled yes", "cluster-node-timeout 3000", *settings]
        lines += ["cluster-allow-replica-migration no", "cluster-replica-validity-factor 0"]
        self._buses = ports[count:]
        self.nodes = [
            Node(folder, port, [*lines, f"cluster-port {bus}"], binary)
            for port, bus in zip(ports, self._buses, strict=False)
        ]
        self.url = self.nodes[0].url

    def _join(self):
        count = self.primary_count
        for number, node in enumerate(self.nodes):
            node("CLUSTER", "SET-CONFIG-EPOCH", number + 1)
            if number < count:
                first, after = (at * REDIS_CLUSTER_HASH_SLOTS // count for at in (number, number + 1))
                node("CLUSTER", "ADDSLOTSRANGE", first, after - 1)
        for number, node in enumerate(self.nodes):
            for other, bus in zip(self.nodes[:number], self._buses, strict=False):
                node("CLUSTER", "MEET", HOST, other.port, bus)
        for primary, replica in zip(self.nodes, self.nodes[count:], strict=False):
            name = primary("CLUSTER", "MYID")
            wait_until(lambda name=name, replica=replica: name in replica("CLUSTER", "NODES"))
            replica("CLUSTER", "REPLICATE", name)

    def _is_settled(self):
        if not super()._is_settled():
            return False
        views = {str([entry[:2] + entry[2][:2] for entry in node("CLUSTER", "SLOTS")]) for node in self.nodes}
        return len(views) == 1 and all(b"cluster_state:ok" in node("CLUSTER", "INFO") for node in self.nodes)

    def _promote(self, replica):
        replica("CLUSTER", "FAILOVER", "TAKEOVER")

    def owner_of(self, slot):
        slots = self.primaries[0]("CLUSTER", "SLOTS")
        port = next(owner[1] for first, last, owner, *_ in slots if first <= slot <= last)
        return next(node for node in self.nodes if node.port == port)

    def moving_slot(self, slot):
        """The steps of `redis-cli --cluster reshard`. It yields after each key."""
        source = self.owner_of(slot)
        target = next(node for node in self.primaries if node is not source)
        name = target("CLUSTER", "MYID")
        target("CLUSTER", "SETSLOT", slot, "IMPORTING", source("CLUSTER", "MYID"))
        source("CLUSTER", "SETSLOT", slot, "MIGRATING", name)
        while keys := source("CLUSTER", "GETKEYSINSLOT", slot, 1):
            source("MIGRATE", HOST, target.port, keys[0], 0, 10_000)
            yield keys[0]
        for node in dict.fromkeys([target, source, *self.primaries]):
            node("CLUSTER", "SETSLOT", slot, "NODE", name)

    def move_slot(self, slot):
        for _ in self.moving_slot(slot):
            pass


class Sentinels(Servers):
    """A primary, a replica and their Sentinels."""

    NAME, primary_count = "profiles", 1

    def __init__(self, folder, sentinels=3, binary=None):
        first, second, *ports = free_ports(2 + sentinels)
        self.nodes = [
            Node(folder, first, self.SETTINGS, binary),
            Node(folder, second, [*self.SETTINGS, f"replicaof {HOST} {first}"], binary),
        ]
        # Sentinel promotes no replica that was cut off for ten times down-after, and the fault run cuts long.
        lines = [
            f"sentinel monitor {self.NAME} {HOST} {first} {sentinels // 2 + 1}",
            f"sentinel known-replica {self.NAME} {HOST} {second}",
            f"sentinel down-after-milliseconds {self.NAME} {1500 * sentinels}",
            f"sentinel failover-timeout {self.NAME} 3000",
        ]
        self.sentinels = [Node(folder, port, lines, binary, ["--sentinel"]) for port in ports]
        self.url = f"redis+sentinel://{','.join(f'{HOST}:{port}' for port in ports)}/{self.NAME}"

    def _is_settled(self):
        if not super()._is_settled():
            return False
        port = self.primaries[0].port
        for sentinel in self.sentinels:
            replicas = sentinel.client.sentinel_slaves(self.NAME)
            if [(one["flags"], one["master-port"]) for one in replicas] != [("slave", port)]:
                return False
        return True

    def _promote(self, replica):
        """The Sentinels do it."""
        for sentinel in self.sentinels:
            address = sentinel.client.sentinel_get_master_addr_by_name
            wait_until(lambda address=address: address(self.NAME)[1] == replica.port)
