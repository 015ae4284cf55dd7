"""mumd publish"""

from collections import Counter
from pathlib import Path
from typing import Annotated

import typer

from mumd.cli.app import app, with_settings
from mumd.cli.output import complain, print_line
from mumd.errors import MumdError, Unavailable
from mumd.settings.inputs import InputSettings
from mumd.settings.kafka import BrokerSettings

Speed = typer.Option(help="Send by the posts' own clock, this many times faster. By default, flat out.")


@app.command()
@with_settings
def publish(
    files: Annotated[list[Path], typer.Argument(help="Files or folders of posts; - is standard input.")],
    broker: BrokerSettings,
    inputs: InputSettings,
    speed: Annotated[float | None, Speed] = None,
) -> None:
    """Send the posts of an archive, in any format that mumd reads, to a Kafka topic."""
    from mumd.consumers.files.source import FileSource
    from mumd.consumers.kafka.encoding import messages_of
    from mumd.consumers.kafka.publisher import Publisher
    from mumd.consumers.pacing import PACED_BATCH_SIZE, paced
    from mumd.logs import configure_logs
    from mumd.settings.inputs import ROLES

    if speed is not None and not speed > 0:
        raise MumdError("Bad setting --speed: it must be above 0.")
    configure_logs()
    source = FileSource(files, inputs, PACED_BATCH_SIZE if speed else 10_000, columns=ROLES)
    batches = source.batches(lambda _: {})
    sent, notices, left_out = 0, 0, Counter[str]()
    with Publisher(broker) as publisher:
        for batch in paced(batches, speed) if speed else batches:
            try:
                too_large = publisher.send(messages_of(batch))
            except Unavailable as error:
                raise MumdError(f"{error} {sent:,} posts had been sent." if sent else str(error)) from None
            notices += len(batch.changes)
            sent += len(batch.posts) - too_large
            left_out += batch.skipped + Counter(reject.reason for reject in batch.rejects)
            left_out += Counter(too_large_for_kafka=too_large)
    print_line(f"Sent {sent:,} posts{f' and {notices:,} notices' if notices else ''} to {broker.topic[0]}.")
    if left_out:
        complain("Left out: " + ", ".join(f"{count:,} {reason}" for reason, count in left_out.items()) + ".")
