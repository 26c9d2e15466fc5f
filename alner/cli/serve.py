from pathlib import Path
from typing import Annotated

import typer

from alner.cli.site import DATA, Data, Database, LlmModel, LlmUrl, SiteDevice, SiteEncoder, site_at


def serve(
    data: Data = DATA,
    port: Annotated[int, typer.Option(min=0, max=65535)] = 8000,
    host: Annotated[
        str, typer.Option(help="0.0.0.0 lets other machines in, and needs --cert or --proxy.")
    ] = "127.0.0.1",
    cert: Annotated[Path | None, typer.Option(help="A PEM certificate, for HTTPS.")] = None,
    key: Annotated[Path | None, typer.Option(help="Its private key.")] = None,
    database: Database = None,
    worker: Annotated[bool, typer.Option(help="Start one. If not, run `alner worker` somewhere.")] = True,
    encoder: SiteEncoder = None,
    llm_url: LlmUrl = None,
    llm_model: LlmModel = None,
    device: SiteDevice = "auto",
    prefix: Annotated[str, typer.Option(help="The path under which a proxy shows it, such as /alner.")] = "",
    proxy: Annotated[
        str, typer.Option(help="The addresses of proxies, whose X-Forwarded headers count.")
    ] = "127.0.0.1",
    plain_http: Annotated[
        bool, typer.Option("--plain-http", help="Let other machines in without HTTPS. Passwords travel in the clear.")
    ] = False,
) -> None:
    """Run the annotation environment."""
    with site_at(data, database, encoder, llm=(llm_url, llm_model), device=device) as site:
        from alner.server.serve import serve

        serve(site, host, port, cert, key, worker, prefix, proxy, plain_http)


def worker(
    data: Data = DATA,
    database: Database = None,
    encoder: SiteEncoder = None,
    llm_url: LlmUrl = None,
    llm_model: LlmModel = None,
    device: SiteDevice = "auto",
) -> None:
    """Train and select for an annotation server's projects, on any machine that reaches its database."""
    with site_at(data, database, encoder, must_exist=True, llm=(llm_url, llm_model), device=device) as site:
        from alner.server.worker.loop import work

        site.open()
        print("The worker is running.", flush=True)
        work(site)
