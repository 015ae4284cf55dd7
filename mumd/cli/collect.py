"""mumd collect bluesky, mumd collect x"""

import signal
import threading
from typing import TYPE_CHECKING

import typer

from mumd.cli.app import app, with_settings
from mumd.cli.output import print_line
from mumd.settings.collect import BlueskySettings, CollectSettings, XSettings
from mumd.settings.inputs import InputSettings
from mumd.settings.kafka import BrokerSettings

if TYPE_CHECKING:
    from mumd.consumers.collectors.subscription import Feed

collectors = typer.Typer(help="Collect live posts into files or Kafka.", no_args_is_help=True)
app.add_typer(collectors, name="collect")


@collectors.command()
@with_settings
def bluesky(
    service: BlueskySettings, settings: CollectSettings, broker: BrokerSettings, inputs: InputSettings
) -> None:
    """Collect every public post on Bluesky. Needs no account."""
    from mumd.consumers.collectors.bluesky import Jetstream

    _collect(Jetstream(service), settings, broker, inputs)


@collectors.command()
@with_settings
def x(service: XSettings, settings: CollectSettings, broker: BrokerSettings, inputs: InputSettings) -> None:
    """Collect the posts on X that match --rule or --place. Needs a token in MUMD_X_TOKEN."""
    from mumd.consumers.collectors.x import FilteredStream

    _collect(FilteredStream(service, inputs.place), settings, broker, inputs)


def _collect(feed: "Feed", settings: CollectSettings, broker: BrokerSettings, inputs: InputSettings) -> None:
    from mumd.consumers.collectors.collection import collect
    from mumd.logs import configure_logs

    configure_logs()
    stop = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stop.set())
    print_line(f"Collected {collect(feed, settings, broker, inputs, stop):,} messages.")
