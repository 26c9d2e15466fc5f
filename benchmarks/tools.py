"""Working through other tools: a loop through files, what linked tools' calls cost, and what INCEpTION teaches."""

import itertools
import json
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import chdir, redirect_stdout
from io import StringIO
from pathlib import Path
from typing import Any

import cassis
import httpx
import numpy as np

from alner import Corpus, evaluate, load_model, read, write
from alner.analysis.measures import mean_interval
from alner.cli import app
from alner.corpus import Sentence
from alner.server.store import accounts
from alner.server.store.site import Site
from benchmarks import visits
from benchmarks.common import arguments, curves, dev_files, run
from benchmarks.server import PASSWORD, Annotator, _peak, alner_command
from benchmarks.services import Server
from benchmarks.tables import row, table

ROUNDS, BATCH, SEEDS = 5, 50, range(5)
TRAINING_TOKENS = 2_000_000
CONFIG = '<View><Labels name="l" toName="t"><Label value="Disease"/></Labels><Text name="t" value="$text"/></View>'


def files(corpora: Path) -> None:
    """Five rounds of `alner select` and `alner fit`, against a simulation with as many sentences, on dev data."""
    table("tagger", "F1 through files", "F1 of the simulation", "difference")
    train, dev = (read(corpora / "ncbi_disease" / name) for name in ("train.tsv", "dev.tsv"))
    sizes = ["loop.budget_unit=sentences", f"loop.budget={ROUNDS * BATCH}", f"loop.seed_size={BATCH}"]
    for tagger in ("feature_crf", "frozen_transformer_crf"):
        runs = curves([*dev_files(corpora, "ncbi_disease"), f"model={tagger}", *sizes], SEEDS)
        simulated = np.array([curve[-1]["f1"] for curve in runs])
        looped = np.array([_loop(train, dev, tagger, seed) for seed in SEEDS])
        difference = "{:+.3f} ({:+.3f} to {:+.3f})".format(*mean_interval(list(looped - simulated)))
        row(f"`{tagger}`", f"{looped.mean():.3f}", f"{simulated.mean():.3f}", difference)


def _loop(train: Corpus, dev: Corpus, tagger: str, seed: int) -> float:
    def alner(*given: object) -> None:
        with redirect_stdout(StringIO()):
            app([*map(str, given), "--seed", str(seed)], standalone_mode=False)

    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        write(train.without_labels(), "pool.jsonl")
        done: list[str] = []
        for number in range(ROUNDS):
            labelled = [f"--labelled={name}" for name in done]
            alner("select", "model" if done else "none", "pool.jsonl", *labelled, "-n", BATCH, "-o", "batch.jsonl")
            write(train.take(train.row_of(each.id) for each in read("batch.jsonl").documents), f"{number}.jsonl")
            done.append(f"{number}.jsonl")
            alner("fit", *done, "--tagger", tagger, "-o", "model")
        return evaluate(dev, load_model("model").label(dev)).f1


def routes(corpora: Path) -> None:
    """The default tagger, on text that it has not encoded, while a `transformer_crf` trains in another project."""
    train = corpora / "ncbi_disease" / "train.tsv"
    sentences = iter(read(train))
    with tempfile.TemporaryDirectory() as folder:
        site = Site(Path(folder)).open()
        accounts.add_user(site, "0", PASSWORD, is_admin=True)
        site.close()
        alner_command("project", "create", "linked", "--types", "Disease", "--data", folder)
        alner_command("project", "create", "busy", "tagger=transformer_crf", "--data", folder)
        server = Server(Path(folder))
        try:
            lead = Annotator(server.url, "0")
            urls = {
                tool: server.url + lead.call("POST", f"/links/{tool}").json()["path"]
                for tool in ("label-studio", "inception")
            }
            tools = _Tools(httpx.Client(timeout=120), *urls.values())
            for sentence in itertools.islice(sentences, 50):
                tools.annotate(sentence)
            lead.wait(lambda status: status["model"])
            alner_command("project", "add", "busy", train, "--data", folder)
            while lead.http.get("/projects/2/status").json()["worker"]["activity"] != "Training":
                time.sleep(1)

            def next_ones(count: int) -> list[Sentence]:
                return list(itertools.islice(sentences, count))

            table("call", "calls", "seconds of the slowest", "the caller's limit", "least share of the text read")
            _row("INCEpTION: predict for 500 sentences", 2, 30, lambda: tools.recommender("predict", next_ones(500)))
            _row("INCEpTION: train on 500 sentences", 2, 30, lambda: tools.recommender("train", next_ones(500)))
            _row("Label Studio: predict for 100 tasks", 2, 100, lambda: tools.predict(next_ones(100)))
            _row("Label Studio: webhook", 100, 1, lambda: tools.annotate(next(sentences)))
            _row("Label Studio: setup", 100, 3, lambda: tools.studio("setup", schema=CONFIG))
            _row(
                "Label Studio: health",
                100,
                1,
                lambda: tools.http.get(f"{urls['label-studio']}/health").raise_for_status(),
            )
        finally:
            server.kill()


def readers(corpora: Path) -> None:
    """Rules for the sentences without a span, with `feature_crf` on dev data. Each cell has F1 and precision."""
    rules = visits.RULES
    table("corpus", "reader", *rules, "taught as empty by alner's rule", "of those, unread")
    for name, names in visits.CORPORA.items():
        train, dev = (read(corpora / name / file) for file in names)
        for reader in visits.READERS:
            trials = [visits.trial(train, dev, reader, seed) for seed in range(3)]
            scores = ("{:.3f}, {:.2f}".format(*np.mean([each.scores[rule] for each in trials], 0)) for rule in rules)
            counts = np.mean([(each.empty, each.unread) for each in trials], 0)
            row(name, reader, *scores, *(f"{count:.0f}" for count in counts))


def training(corpora: Path) -> None:
    """The peak memory in MB for one `/train` of INCEpTION's, until a `feature_crf` has learnt all of it."""
    sentences = list(read(corpora / "ncbi_disease" / "train.tsv"))
    table("tokens", "documents", "MB of the request", "sentences learnt", "server", "its helper", "worker")
    with tempfile.TemporaryDirectory() as folder:
        data, body = Path(folder) / "data", Path(folder) / "body.json"
        tokens, documents = _write_training(body, sentences)
        site = Site(data).open()
        accounts.add_user(site, "0", PASSWORD, is_admin=True)
        site.close()
        alner_command("project", "create", "linked", "tagger=feature_crf", "--types", "Disease", "--data", data)
        server = Server(data)
        try:
            lead = Annotator(server.url, "0")
            url = server.url + lead.call("POST", "/links/inception").json()["path"]
            (worker,) = server.children()
            with body.open("rb") as file:
                httpx.post(f"{url}/train", content=file, timeout=120).raise_for_status()
            helper = 0
            while any(path.stat().st_size == body.stat().st_size for path in data.glob("tmp/*/tmp*")):
                helper = max([helper, *(_peak(pid) for pid in server.children() if pid != worker)])
                time.sleep(1)
            if problem := lead.call("GET", "/links").json()["inception"]["problem"]:
                raise SystemExit(problem["what"])
            learnt = lead.wait(lambda status: status["model"] and status["model"]["is_current"])["model"]["seen"]
            counts = (f"{count:,}" for count in (tokens, documents, body.stat().st_size // 10**6, learnt))
            row(*counts, _peak(server.process.pid), helper, _peak(worker))
        finally:
            server.kill()


def _write_training(path: Path, sentences: list[Sentence]) -> tuple[int, int]:
    """Write a request with random documents of 200 sentences, and give its numbers of tokens and documents."""
    system = cassis.load_dkpro_core_typesystem()
    system.create_feature(system.create_type("custom.Span"), "label", "uima.cas.String")
    rng = np.random.default_rng(0)
    tokens = documents = 0
    with path.open("w") as file:
        file.write(f'{{"typeSystem": {json.dumps(system.to_xml())}, "documents": [')
        while tokens < TRAINING_TOKENS:
            drawn = [sentences[place] for place in rng.choice(len(sentences), 200)]
            cas = cassis.Cas(system, sofa_string="\n\n".join(sentence.text for sentence in drawn))
            cas.add_all(_annotations(system, drawn))
            document = {"xmi": cas.to_xmi(pretty_print=True), "documentId": documents, "userId": "a1"}
            file.write(("," if documents else "") + json.dumps(document))
            tokens += sum(map(len, drawn))
            documents += 1
        file.write('], "metadata": {"layer": "custom.Span", "feature": "label"}}')
    return tokens, documents


def _annotations(system: Any, sentences: list[Sentence]) -> Iterator[Any]:
    """INCEpTION sends its own tokens and sentences along with the spans, and they are most of a request."""
    segmentation = "de.tudarmstadt.ukp.dkpro.core.api.segmentation.type"
    token, whole = (system.get_type(f"{segmentation}.{name}") for name in ("Token", "Sentence"))
    span = system.get_type("custom.Span")
    shift = 0
    for sentence in sentences:
        yield whole(begin=shift, end=shift + len(sentence.text))
        yield from (token(begin=shift + a, end=shift + b, order=0) for a, b in sentence.tokens.tolist())
        yield from (span(begin=shift + a, end=shift + b, label=label) for a, b, label in sentence.spans)
        shift += len(sentence.text) + 2


def _row(name: str, calls: int, limit: int, call: Callable[[], object]) -> None:
    seconds, results = [], []
    for _ in range(calls):
        started = time.perf_counter()
        results.append(call())
        seconds.append(time.perf_counter() - started)
    row(name, calls, f"{max(seconds):.2f}", limit, f"{min(results):.0%}" if isinstance(results[0], float) else "")


class _Tools:
    """Sends what the two tools send."""

    def __init__(self, http: httpx.Client, label_studio: str, inception: str) -> None:
        self.http, self._label_studio, self._inception = http, label_studio, inception
        self._ids = itertools.count(1)

    def studio(self, route: str, **body: Any) -> Any:
        return self.http.post(f"{self._label_studio}/{route}", json=body).raise_for_status().json()

    def annotate(self, sentence: Sentence) -> None:
        result = [
            {"from_name": "l", "value": {"start": a, "end": b, "labels": [label]}} for a, b, label in sentence.spans
        ]
        annotation, task = (
            {"id": next(self._ids), "result": result},
            {"id": next(self._ids), "data": {"text": sentence.text}},
        )
        self.studio(
            "webhook",
            action="ANNOTATION_CREATED",
            project={"id": 1, "label_config": CONFIG},
            task=task,
            annotation=annotation,
        )

    def predict(self, sentences: list[Sentence]) -> float:
        """Gives the share of the tasks that got a prediction."""
        tasks = [{"id": next(self._ids), "data": {"text": sentence.text}} for sentence in sentences]
        return sum(map(bool, self.studio("predict", tasks=tasks, project="1", label_config=CONFIG)["results"])) / len(
            tasks
        )

    def recommender(self, route: str, sentences: list[Sentence]) -> float | None:
        """Gives the share of the text up to the last suggestion, if it asked for those."""
        system = cassis.TypeSystem()
        system.create_feature(layer := system.create_type("custom.Span"), "label", "uima.cas.String")
        cas, shift = cassis.Cas(system, sofa_string="\n\n".join(sentence.text for sentence in sentences)), 0
        for sentence in sentences if route == "train" else ():
            cas.add_all(layer(begin=shift + a, end=shift + b, label=label) for a, b, label in sentence.spans)
            shift += len(sentence.text) + 2
        document = {"xmi": cas.to_xmi(), "documentId": next(self._ids), "userId": "a1"}
        body = {"typeSystem": system.to_xml(), "metadata": {"layer": layer.name, "feature": "label"}}
        response = self.http.post(
            f"{self._inception}/{route}", json=body | {"document": document, "documents": [document]}
        )
        if not response.raise_for_status().content:
            return None
        found = cassis.load_cas_from_xmi(response.json()["document"], system).select(layer.name)
        return max((each.end for each in found), default=0) / len(cas.sofa_string)


if __name__ == "__main__":
    run(arguments(__doc__), files, routes, readers, training)
