from hardwon.records.base import Model


class Settings(Model):
    store: str
    space: str = "default"
    """The space for MCP, OTLP and the console when neither the request nor its token names one."""
    model: str | None = None
    host: str = "127.0.0.1"
    port: int = 8000
    workers: int = 1
    hosts: tuple[str, ...] = ()
    rate: float = 500
    consolidate_every: float = 60
    welcome: tuple[str, str] | None = None
    """For the demo: a code that signs one browser in, and the token that it stands for."""
