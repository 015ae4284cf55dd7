"""Apache Kafka on loopback, as one broker or several, from Maven Central. The benchmarks use it too."""

import os
import shutil
import socket
import subprocess
import time
import uuid
from contextlib import ExitStack, closing, suppress
from functools import cache
from pathlib import Path

from kafka import KafkaAdminClient, KafkaProducer, TopicPartition
from kafka.errors import KafkaError

VERSION = "4.1.1"
USER, PASSWORD, SCOPE = "mumd", "open-sesame", "kafka"
POM = f"""<project><modelVersion>4.0.0</modelVersion>
<groupId>mumd</groupId><artifactId>broker</artifactId><version>1</version>
<dependencies><dependency>
<groupId>org.apache.kafka</groupId><artifactId>kafka_2.13</artifactId><version>{VERSION}</version>
</dependency></dependencies></project>"""
# A broker that lives for a minute gains nothing from the optimising compiler.
JAVA = ["java", "-Xmx512m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-XX:-UsePerfData"]
SECURITY = "org.apache.kafka.common.security"
PROPERTIES = """
process.roles=broker,controller
node.id={node}
log.dirs={folder}/log
listeners=PLAINTEXT://{address},SSL://{tls},SASL_SSL://{sasl},CONTROLLER://{controller}
controller.listener.names=CONTROLLER
controller.quorum.voters={voters}
listener.security.protocol.map=PLAINTEXT:PLAINTEXT,SSL:SSL,SASL_SSL:SASL_SSL,CONTROLLER:PLAINTEXT
ssl.keystore.type=PEM
ssl.keystore.location={folder}/identity.pem
ssl.truststore.type=PEM
ssl.truststore.location={folder}/certificate.pem
listener.name.ssl.ssl.client.auth=required
sasl.enabled.mechanisms=PLAIN,SCRAM-SHA-512,OAUTHBEARER
listener.name.sasl_ssl.plain.sasl.jaas.config={security}.plain.PlainLoginModule required \\
    user_{user}="{password}";
listener.name.sasl_ssl.scram-sha-512.sasl.jaas.config={security}.scram.ScramLoginModule required;
listener.name.sasl_ssl.oauthbearer.sasl.jaas.config={security}.oauthbearer.OAuthBearerLoginModule required \\
    unsecuredLoginStringClaim_sub="broker" unsecuredValidatorRequiredScope="{scope}";
listener.name.sasl_ssl.oauthbearer.connections.max.reauth.ms=600000
default.replication.factor={replicas}
min.insync.replicas={majority}
offsets.topic.replication.factor={replicas}
offsets.topic.num.partitions=1
transaction.state.log.replication.factor={replicas}
transaction.state.log.min.isr={majority}
transaction.state.log.num.partitions=1
group.initial.rebalance.delay.ms=0
group.min.session.timeout.ms=1000
broker.heartbeat.interval.ms=500
broker.session.timeout.ms=3000
log.cleaner.dedupe.buffer.size=2000000
"""


def missing_tool():
    return next((tool for tool in ("java", "mvn", "openssl") if not shutil.which(tool)), None)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@cache
def classpath():
    folder = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache"), "mumd-tests", f"kafka-{VERSION}")
    listing = folder / "classpath"
    if not listing.exists() or not all(Path(jar).exists() for jar in listing.read_text().split(os.pathsep)):
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "pom.xml").write_text(POM)
        goal = "org.apache.maven.plugins:maven-dependency-plugin:3.8.1:build-classpath"
        subprocess.run(["mvn", "-B", "-q", goal, f"-Dmdep.outputFile={listing}"], cwd=folder, check=True)
    return listing.read_text()


class Clients:
    """What tests do to the brokers at `address`."""

    replicas = 1

    def admin(self):
        return closing(KafkaAdminClient(bootstrap_servers=self.address, reconnect_backoff_max_ms=200))

    def producer(self, **options):
        return closing(KafkaProducer(bootstrap_servers=self.address, linger_ms=5, **options))

    def create_topic(self, partitions=1, name=None, configs=None):
        name = name or f"posts-{uuid.uuid4().hex[:8]}"
        with self.admin() as admin:
            layout = {
                "num_partitions": partitions,
                "replication_factor": self.replicas,
                "configs": configs or {},
            }
            admin.create_topics({name: layout}, wait_for_metadata=True)
        return name

    def send(self, topic, values, partition=None, **options):
        with self.producer(**options) as producer:
            receipts = [producer.send(topic, value, partition=partition) for value in values]
            return [receipt.get(60).offset for receipt in receipts]

    def delete_before(self, topic, partition, offset):
        """What retention does, at once."""
        with self.admin() as admin:
            admin.delete_records({TopicPartition(topic, partition): offset})


class Broker(Clients):
    """Listens in plain text at `address`, for client certificates at `tls` and for SASL at `sasl`."""

    def __init__(self, folder, node=1):
        self.folder, self.node = Path(folder), node
        self.address, self.tls, self.sasl, self.controller = (f"127.0.0.1:{free_port()}" for _ in range(4))
        self.certificate, self.key = self.folder / "certificate.pem", self.folder / "key.pem"
        self.properties = self.folder / "server.properties"
        self.process = None

    def __enter__(self):
        self.format([self])
        self.start()
        return self

    def __exit__(self, *_):
        self.kill()

    def format(self, cluster):
        self.folder.mkdir(parents=True, exist_ok=True)
        self._make_certificate()
        voters = ",".join(f"{broker.node}@{broker.controller}" for broker in cluster)
        layout = {"voters": voters, "replicas": len(cluster), "majority": len(cluster) // 2 + 1}
        login = {"security": SECURITY, "user": USER, "password": PASSWORD, "scope": SCOPE}
        self.properties.write_text(PROPERTIES.format(**vars(self), **layout, **login))
        scram = f"SCRAM-SHA-512=[name={USER},password={PASSWORD}]"
        options = ["-t", "bXVtZC10ZXN0LWJyb2tlcg", "-c", self.properties, "--add-scram", scram]
        assert self._java("kafka.tools.StorageTool", "format", *options).wait() == 0, self._output()

    def start(self):
        self.launch()
        self.wait_until_ready()

    def launch(self):
        self.process = self._java("kafka.Kafka", self.properties)

    def wait_until_ready(self):
        deadline = time.monotonic() + 240
        while self.process.poll() is None and time.monotonic() < deadline:
            with suppress(KafkaError), self.admin():
                return
        self.kill()
        raise RuntimeError(f"Kafka did not start: {self._output()}")

    def kill(self):
        self.process.kill()
        self.process.wait()

    def truncate(self, topics, messages):
        """Restart with only so many of each topic's messages, as after an unclean leader election."""
        self.kill()
        for topic in topics:
            (segment,) = (self.folder / "log" / f"{topic}-0").glob("*.log")
            data, end = segment.read_bytes(), 0
            while (
                int.from_bytes(data[end : end + 8]) < messages
            ):  # each batch starts with its offset and size
                end += 12 + int.from_bytes(data[end + 8 : end + 12])
            segment.write_bytes(data[:end])
        self.start()

    def _make_certificate(self):
        """Self-signed, so one file is the broker's identity, a client's, and the authority for both."""
        request = "openssl req -x509 -newkey rsa:2048 -nodes -days 2 -subj /CN=mumd-test -addext"
        files = ["-keyout", self.key, "-out", self.certificate]
        subprocess.run(
            [*request.split(), "subjectAltName=IP:127.0.0.1", *files], check=True, capture_output=True
        )
        (self.folder / "identity.pem").write_text(self.key.read_text() + self.certificate.read_text())

    def _java(self, *arguments):
        with (self.folder / "output").open("ab") as output:
            return subprocess.Popen([*JAVA, "-cp", classpath(), *arguments], stdout=output, stderr=output)

    def _output(self):
        return (self.folder / "output").read_text()[-2000:]


class BrokerCluster(Clients):
    """Every topic is on all the `brokers`, and a write needs a majority, so any one of three may be lost."""

    def __init__(self, folder, size=3):
        self.brokers = [Broker(Path(folder, f"broker-{node}"), node) for node in range(1, size + 1)]
        self.address, self.replicas = ",".join(broker.address for broker in self.brokers), size

    def __enter__(self):
        with ExitStack() as started:
            for broker in self.brokers:
                broker.format(self.brokers)
            for broker in self.brokers:
                broker.launch()
                started.callback(broker.kill)
            for broker in self.brokers:
                broker.wait_until_ready()
            self._started = started.pop_all()
        return self

    def __exit__(self, *_):
        self._started.close()

    def in_sync(self):
        """Whether every replica has caught up, so that another broker may be lost."""
        with self.admin() as admin:
            partitions = [partition for topic in admin.describe_topics() for partition in topic["partitions"]]
        return all(len(partition["isr_nodes"]) == self.replicas for partition in partitions)
