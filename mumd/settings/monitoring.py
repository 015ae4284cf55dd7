"""Where a worker reports on itself."""

from pydantic import Field

from mumd.settings.base import Settings

# Workers that share a machine and a command line take the first of these that is free.
DEFAULT_PORTS = range(9464, 9480)


class MonitoringSettings(Settings):
    monitor_host: str = Field(
        "127.0.0.1", min_length=1, description="The address of /healthz, /readyz and /metrics."
    )
    monitor_port: int | None = Field(
        None, ge=0, lt=2**16, description=f"Their port. By default, the first free from {DEFAULT_PORTS[0]}."
    )
    stall_seconds: float = Field(
        120, gt=0, description="/healthz fails once the loop has not turned for this long."
    )
