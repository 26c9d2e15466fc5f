"""How long a small project waits for its model while another project's fit takes minutes. Linux only."""

import tempfile
import time
from pathlib import Path

from alner import read
from alner.server.store import accounts
from alner.server.store.site import Site
from benchmarks.common import arguments, run
from benchmarks.server import PASSWORD, Annotator, alner_command
from benchmarks.services import Server
from benchmarks.tables import row, table

BATCHES, BATCH = 3, 20


def beside_a_long_fit(corpora: Path) -> None:
    """The long fit is `transformer_crf` on all of NCBI disease. It begins before the small project has any text."""
    small, large = (corpora / "ncbi_disease" / name for name in ("dev.tsv", "train.tsv"))
    with tempfile.TemporaryDirectory() as folder:
        site = Site(Path(folder)).open()
        accounts.add_user(site, "0", PASSWORD, is_admin=True)
        site.close()
        alner_command("project", "create", "small", "tagger=feature_crf", "--types", "Disease", "--data", folder)
        alner_command("project", "create", "large", "tagger=transformer_crf", "--data", folder)
        alner_command("project", "add", "large", large, "--data", folder)
        server = Server(Path(folder))
        try:
            annotator = Annotator(server.url, "0", read(small))
            while _activity_of_large(annotator) != "Training":
                time.sleep(1)
            alner_command("project", "add", "small", small, "--no-labels", "--data", folder)
            table("the small project's batch", "seconds from its last answer to a saved model", "the large project")
            for batch in range(1, BATCHES + 1):
                row(batch, f"{_seconds_to_a_model(annotator):.0f}", _activity_of_large(annotator))
        finally:
            server.kill()


def _seconds_to_a_model(annotator: Annotator) -> float:
    for _ in range(BATCH):
        annotator.answer()
    answered = time.perf_counter()
    annotator.wait(lambda status: status["model"] and status["model"]["is_current"])
    return time.perf_counter() - answered


def _activity_of_large(annotator: Annotator) -> str:
    return annotator.http.get("/projects/2/status").json()["worker"]["activity"]


if __name__ == "__main__":
    run(arguments(__doc__), beside_a_long_fit)
