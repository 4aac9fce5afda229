"""Every setting, with its default. The reference in the manual is generated from the descriptions."""

from ipaddress import IPv4Network, IPv6Network
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, PositiveFloat, PositiveInt, model_validator

from mailchute.settings.values import Bytes, CommaSeparated, Domain, HostAndPort, Port, url_of

MIB = 1 << 20
LOCAL_DOMAIN = "mailchute.test"
Networks = Annotated[tuple[IPv4Network | IPv6Network, ...], CommaSeparated]


class Settings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", hide_input_in_errors=True)

    # Addresses
    domain: Domain = Field(
        default=LOCAL_DOMAIN, description="The mail domain. Also read from `EMAIL_DOC_INGESTION_DOMAIN`."
    )
    extra_domains: Annotated[tuple[Domain, ...], CommaSeparated] = Field(
        default=(), description="Further domains that a mailbox may use."
    )
    postmaster_mailbox: str | None = Field(
        default=None, description="`ORG/NAME` of the mailbox that takes `postmaster@`. Without one, that mail is held."
    )

    # Stores
    data_dir: Path | None = Field(
        default=None, description="Folder of the embedded stores. With no service set: `~/.local/share/mailchute`."
    )
    database_url: Annotated[str, url_of("postgresql", "postgres", "postgresql+psycopg", "sqlite")] | None = Field(
        default=None, repr=False, description="`postgresql://USER:PASSWORD@HOST/NAME`, or `sqlite:///PATH`."
    )
    s3_raw_bucket: str | None = Field(default=None, description="Bucket for raw mail.")
    s3_document_bucket: str | None = Field(default=None, description="Bucket for documents. It may be the same one.")
    s3_endpoint: Annotated[str, url_of("http", "https")] | None = Field(
        default=None, description="URL of an S3 server other than Amazon's."
    )
    aws: dict[str, str] = Field(
        default={}, repr=False, description="The usual `AWS_*` variables. In the file: `aws_access_key_id` and so on."
    )
    amqp_url: Annotated[str, url_of("amqp", "amqps")] | None = Field(
        default=None, repr=False, description="RabbitMQ: `amqp://USER:PASSWORD@HOST/VHOST`."
    )
    redis_url: Annotated[str, url_of("redis", "rediss", "unix")] | None = Field(
        default=None, repr=False, description="Redis, which spares the work on a retry. Always optional."
    )
    dedupe_seconds: PositiveInt = Field(default=86400, description="How long Redis remembers a mail.")
    service_timeout_seconds: PositiveInt = Field(
        default=20, description="How long to wait for S3, RabbitMQ or a connection."
    )

    # Limits
    max_mail_bytes: Bytes = Field(default=25 * MIB, description="Largest mail. Larger ones are refused during SMTP.")
    max_parts: PositiveInt = Field(default=1000, description="Most parts in one mail, wrappers included.")
    max_mime_depth: PositiveInt = Field(default=50, description="Deepest MIME nesting.")
    max_wrapper_depth: PositiveInt = Field(
        default=5, description="Deepest nesting of wrappers, such as a ZIP in a mail."
    )
    max_unpacked_bytes: Bytes = Field(default=200 * MIB, description="Most bytes unpacked from one mail.")

    # Postfix and the handler
    socket_dir: Path = Field(default=Path("/run/mailchute"), description="Folder of the handler's Unix sockets.")
    transport: Literal["pipe", "lmtp"] = Field(default="pipe", description="How Postfix hands mail to the handler.")
    pipe_user: str = Field(default="mailchute", description="The user that Postfix runs the pipe command as.")
    hostname: Domain | None = Field(
        default=None, description="The name that Postfix greets with. Default: the mail domain."
    )
    smtp_listen: str = Field(default="25", pattern=r"^[\w.:\[\]-]+$", description="`PORT` or `HOST:PORT` for Postfix.")
    connections_per_minute: int = Field(default=60, ge=0, description="Per client. 0 is no limit.")
    messages_per_minute: int = Field(default=100, ge=0, description="Per client. 0 is no limit.")
    tls_certificate: Path | None = Field(default=None, description="PEM certificate chain, which turns STARTTLS on.")
    tls_key: Path | None = Field(default=None, description="Its PEM key, unless the certificate's file starts with it.")
    require_tls: bool = Field(default=False, description="Refuse mail that is sent without STARTTLS.")
    proxy_protocol: bool = Field(
        default=False, description="Expect a load balancer's PROXY header on every connection."
    )
    postfix_config_dir: Path = Field(
        default=Path("/etc/postfix"), description="Where `doctor` and `status` find Postfix."
    )

    # Senders
    trusted_relays: Networks = Field(default=(), description="Addresses or networks whose mail counts as verified.")
    dns_servers: Annotated[tuple[HostAndPort, ...], CommaSeparated] = Field(
        default=(), description="Resolvers for SPF and DKIM, as `IP` or `IP:PORT`. Default: the system's."
    )
    dns_timeout_seconds: PositiveFloat = Field(default=5, description="How long to wait for one DNS answer.")
    dns_attempts: PositiveInt = Field(default=10, description="Tries at a mail during a DNS outage before it is held.")
    disposable_domains_file: Path | None = Field(
        default=None, description="More disposable domains, one a line. Default: `/etc/config/disposable_domains.txt`."
    )

    # Notices
    smtp_relay_url: Annotated[str, url_of("smtp", "smtp+starttls", "smtps")] | None = Field(
        default=None,
        repr=False,
        description="Relay for notices and receipts: `smtp+starttls://USER:PASSWORD@HOST:587`.",
    )
    notice_from: str | None = Field(
        default=None, description="From address of notices. Default: `postmaster@` the domain."
    )
    notice_gather_seconds: PositiveFloat = Field(default=300, description="How long events gather into one notice.")
    receipts_per_hour: PositiveInt = Field(default=20, description="Most receipts to one sender from one mailbox.")

    # The worker
    worker_threads: PositiveInt = Field(default=4, description="Batches of mail that one worker handles at once.")
    retry_seconds: PositiveFloat = Field(
        default=5, description="The first wait before a retry. Each further one doubles."
    )
    lease_seconds: PositiveFloat = Field(default=30, description="How soon a dead worker's tasks return.")
    sweep_seconds: PositiveFloat = Field(
        default=300, description="How often workers look for stored mail with no record."
    )

    # Conversion and hand-off
    convert: bool = Field(
        default=True, description="Convert documents. Turn off to consume `mailchute.conversion` yourself."
    )
    convert_models: bool = Field(default=False, description="Read scans and photos with Docling's model pipeline.")
    convert_processes: PositiveInt = Field(default=1, description="Converter processes per worker.")
    convert_timeout_seconds: PositiveFloat = Field(default=120, description="Time limit for converting one file.")
    convert_memory_bytes: Bytes = Field(default=4096 * MIB, description="Memory limit of a converter process.")
    webhook_private_networks: Networks = Field(default=(), description="Private networks that webhooks may call.")
    webhook_timeout_seconds: PositiveFloat = Field(default=30, description="Time limit for one webhook call.")
    command_timeout_seconds: PositiveFloat = Field(
        default=3600, description="Time limit for a target that is a command."
    )

    # The web inbox, health and logs
    http_host: str = Field(
        default="127.0.0.1", description="Address that the web inbox and the health ports listen on."
    )
    http_port: Port = Field(default=8025, description="Port of the web inbox and the API.")
    public_url: Annotated[str, url_of("http", "https")] | None = Field(
        default=None, description="The web inbox as people reach it, for links. Default: its local address."
    )
    health_port: Port | None = Field(
        default=None, description="Port of a handler's or worker's `/live`, `/ready`, `/metrics`."
    )
    log_level: Literal["debug", "info", "warning", "error"] = Field(
        default="info", description="The least that is logged."
    )

    config_file: Path | None = Field(default=None, exclude=True)  # where these came from; not a key itself

    @model_validator(mode="after")
    def _refuse_embedded_stores_by_accident(self) -> Self:
        services = ("database_url", "s3_raw_bucket", "s3_document_bucket", "amqp_url")
        missing = [f"MAILCHUTE_{name.upper()}" for name in services if getattr(self, name) is None]
        if missing and self.data_dir is None and (len(missing) < len(services) or self.s3_endpoint):
            raise ValueError(
                f"only some services are set. Set {', '.join(missing)} too, "
                "or set MAILCHUTE_DATA_DIR to keep the rest embedded"
            )
        return self

    @property
    def domains(self) -> tuple[str, ...]:
        return (self.domain, *self.extra_domains)

    @property
    def names_its_stores(self) -> bool:
        """False where the embedded stores would be used only because nothing was set."""
        return self.data_dir is not None or self.database_url is not None

    @property
    def embedded_dir(self) -> Path:
        return (self.data_dir or Path("~/.local/share/mailchute")).expanduser().absolute()

    @property
    def web_url(self) -> str:
        return (self.public_url or f"http://127.0.0.1:{self.http_port}").rstrip("/")

    @property
    def document_bucket(self) -> str:
        """Where documents lie, as their records show it: a bucket's name, or a folder's path."""
        return self.s3_document_bucket or str(self.embedded_dir)
