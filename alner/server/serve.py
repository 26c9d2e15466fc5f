"""`alner serve`."""

import ipaddress
import logging
import socket
import ssl
from contextlib import suppress
from pathlib import Path

import uvicorn

from alner.errors import AlnerError
from alner.server.processes import Supervisor
from alner.server.projects.choices import choices
from alner.server.store import accounts
from alner.server.store.site import Site
from alner.server.web.app import create_app
from alner.server.web.prefix import checked_prefix

_UPGRADE_WARNINGS = ("Unsupported upgrade request", "No supported WebSocket library")
"""What uvicorn says of every request from Java's HTTP client, which offers HTTP/2 and does well without it."""


def serve(
    site: Site,
    host: str,
    port: int,
    cert: Path | None,
    key: Path | None,
    with_worker: bool,
    prefix: str = "",
    proxy: str = "127.0.0.1",
    plain_http: bool = False,
) -> None:
    """Run the server until it is interrupted. The arguments are the options of `alner serve`."""
    prefix = checked_prefix(prefix)
    proxies = _networks(proxy)
    _require_certificate(cert, key)
    if not cert and not plain_http and all(network.is_loopback for network in proxies):
        _require_loopback(host)
    choices()  # so that a faulty plug-in stops the server now, and no request waits for their import
    listener = _listen(host, port)
    site.open().keep_temporary_files()
    _allow_many_open_files()
    shown = socket.gethostname() if host in ("0.0.0.0", "::") else f"[{host}]" if ":" in host else host
    address = f"{'https' if cert else 'http'}://{shown}:{listener.getsockname()[1]}{prefix}"
    print(f"alner is at {address}, and keeps its data in {site.data}", flush=True)
    if token := accounts.setup_token(site):
        print(f"Make the first account with this link, which works once: {address}/setup#{token}", flush=True)
    app, supervisor = create_app(site, prefix), Supervisor(site) if with_worker else None
    config = uvicorn.Config(
        app,
        http="h11",  # httptools loses the body of a request that offers an upgrade, as INCEpTION's do
        forwarded_allow_ips=proxy,
        log_level="warning",
        server_header=False,
        timeout_graceful_shutdown=5,
        ssl_certfile=cert,
        ssl_keyfile=key,
    )
    logging.getLogger("uvicorn.error").addFilter(lambda record: not str(record.msg).startswith(_UPGRADE_WARNINGS))
    try:
        with suppress(KeyboardInterrupt):
            uvicorn.Server(config).run([listener])
    finally:
        if supervisor:
            supervisor.stop()


def _networks(proxy: str) -> list[ipaddress.IPv4Network | ipaddress.IPv6Network]:
    networks = []
    for address in proxy.split(","):
        try:
            networks.append(ipaddress.ip_network(address.strip(), strict=False))
        except ValueError:
            raise AlnerError(f"--proxy has {address!r}. Give IP addresses or networks, with commas between.") from None
    return networks


def _require_loopback(host: str) -> None:
    try:
        found = socket.getaddrinfo(host or None, 0, flags=socket.AI_PASSIVE)
    except (OSError, UnicodeError):
        raise AlnerError(f"--host is {host!r}, which names no address. Choose another.") from None
    if not all(ipaddress.ip_address(address[0]).is_loopback for *_, address in found):
        raise AlnerError(
            f"With --host {host}, passwords and text would cross the network unencrypted. Give --cert and --key, or "
            "--proxy with the address of a proxy that has the certificate. To do without, give --plain-http."
        )


def _require_certificate(cert: Path | None, key: Path | None) -> None:
    if (cert is None) != (key is None):
        raise AlnerError("HTTPS needs both --cert and --key.")
    if cert:
        try:
            ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_cert_chain(cert, key, password="")
        except OSError as error:
            raise AlnerError(
                f"--cert and --key are no matching PEM files without a password ({error.strerror})."
            ) from None


def _listen(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise AlnerError(
            f"Nothing can listen at {host}:{port} ({error.strerror}). Choose another --port or --host."
        ) from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # which its connections inherit
    return listener


def _allow_many_open_files() -> None:
    """An upload may have thousands."""
    with suppress(ImportError, ValueError):
        import resource

        resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
