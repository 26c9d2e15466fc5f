"""The programs and commands in the latest release's README and manual work with today's code."""

import json
import re
import sys
from importlib import import_module
from pathlib import Path

import pytest
import typer

import alner
from alner import registry
from alner.cli import app
from alner.settings import compose, run
from alner.taggers import FeatureCRF
from tests.conftest import blocks_of
from tests.release import RELEASES, manual
from tests.release.conftest import require_commit
from tests.server import conftest as server
from tests.server.people import PASSWORD
from tests.shipping import conftest as shipping
from tests.taggers.samples import fit

LATEST = RELEASES[-1].commit

client, database, lead, person, project = server.client, server.database, server.lead, server.person, server.project
migrated, site, work, installed = server.migrated, server.site, server.work, shipping.installed


@pytest.fixture(autouse=True)
def _workplace(tmp_path, monkeypatch, tiny_encoder):
    require_commit(LATEST)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MPLBACKEND", "agg")
    monkeypatch.setattr("alner.taggers.encoders.pretrained.ENGLISH", tiny_encoder)


@pytest.fixture
def gold(demo):
    """Sentences in which species are called diseases, as the guides' programs expect. `pool.jsonl` has their text."""
    pool = demo[0].take(range(120))
    spans = {s.text: [(start, end, "Disease") for start, end, label in s.spans if label == "Species"] for s in pool}
    Path("pool.jsonl").write_text("".join(json.dumps({"text": text}) + "\n" for text in spans))
    Path("gold.jsonl").write_text("".join(json.dumps({"text": t, "spans": s}) + "\n" for t, s in spans.items()))
    return spans


def ran(page, *numbers, **given):
    """Run these programs of a page, or all of them, one after another. Return the names that they leave."""
    programs = manual.programs(LATEST, page)
    for number in numbers or range(len(programs)):
        exec(programs[number], given)
    return given


def test_what_the_pages_of_the_api_show_can_be_imported():
    names = manual.exported_names(LATEST)
    assert ("alner", "ActiveLearner") in names
    assert [(module, name) for module, name in names if not hasattr(import_module(module), name)] == []


def test_the_readme():
    learner = ran("README.md")["learner"]
    assert learner.tagger.predict(["Mutations cause Wilson disease."]) == [[(16, 30, "Disease")]]


def test_the_tutorial(capsys):
    ran("docs/tutorial.md")
    assert [capsys.readouterr().out] == blocks_of(manual.pages(LATEST)["docs/tutorial.md"], "text")


def test_the_crf_page():
    assert ran("docs/reference/crf.md")["emissions"].grad.isfinite().all()


def test_the_learners_guide(gold):
    alner.write(alner.read("gold.jsonl"), "test.tsv")
    names = ran("docs/guides/learner.md", ask_a_person=gold.get)
    assert len(alner.read("labelled.jsonl")) == len(gold)
    assert alner.evaluate(names["gold"], names["predicted"]).f1 > 0.9


def test_the_guide_to_self_tagging(gold):
    names = ran("docs/guides/self-tagging.md", ask_a_person=lambda text, asked, suggested: gold[text])
    assert len(names["learner"].labelled()) == 20


def test_the_guide_to_stopping(gold):
    estimate = ran("docs/guides/stopping.md", ask_a_person=gold.get)["learner"].monitor.estimate
    assert estimate.f1.low <= estimate.f1.value <= estimate.f1.high


def test_the_guide_to_large_pools(gold):
    alner.write(alner.read("pool.jsonl"), "pool.alner")
    assert len(ran("docs/guides/large-pools.md", alner=alner)["learner"].pool) == len(gold)


def test_the_guide_to_other_tools(gold):
    alner.write(alner.read("gold.jsonl").take(range(30)), "done.json", format="label_studio")
    learner = alner.ActiveLearner(alner.read("pool.jsonl"), ["Disease"], tagger=FeatureCRF())
    ran("docs/guides/other-tools.md", alner=alner, learner=learner)
    assert len(json.loads(Path("batch.json").read_text())) == 50
    assert len(learner.labelled()) == 30


def test_the_guide_to_hints(gold):
    text, ((start, end, _), *_) = next(pair for pair in gold.items() if pair[1])
    Path("terms.csv").write_text(f"term,type\n{text[start:end]},Disease\n")
    fit(FeatureCRF(), alner.read("gold.jsonl").take(range(30))).save("old-model")
    names = ran("docs/guides/hints.md", 1)  # the other one needs GLiNER
    assert len(names["queries"]) == 20
    assert len(names["learner"].hint_reports()) == 2


def test_the_guide_to_several_tasks(demo):
    pool = demo[0].take(range(40))
    tags = [[(start, end, "NOUN" if end - start > 3 else "X") for start, end in s.tokens.tolist()] for s in pool]
    alner.write(pool, "pool.iob2")
    rows = [
        "".join(f"{n}\t{s.text[a:b]}\t_\t{tag}\t_\t_\t_\t_\t_\t_\n" for n, (a, b, tag) in enumerate(each, 1))
        for s, each in zip(pool, tags, strict=True)
    ]
    Path("pool.conllu").write_text("\n".join(rows))
    layers = {"ner": alner.read("pool.iob2"), "pos": alner.read("pool.conllu", tag_column="upos")}
    spans = {layer: {sentence.text: sentence.spans for sentence in corpus} for layer, corpus in layers.items()}
    names = ran("docs/guides/tasks.md", answer=lambda layer, query: alner.Answer(query.id, spans[layer][query.text]))
    assert [query.text for query in names["batch"]["ner"]] == [query.text for query in names["batch"]["pos"]]


def test_the_guide_to_trackers(capsys):
    ran("docs/guides/trackers.md")
    assert len(re.findall(r"^\d+ [01]\.\d+$", capsys.readouterr().out, re.MULTILINE)) > 1


@pytest.mark.slow
def test_the_guide_to_sweeps():
    for number, (strategy, seed) in enumerate([("margin", 0), ("margin", 1), ("random", 0), ("random", 1)]):
        settings = ["model=feature_crf", "loop.budget=2000", f"acquisition={strategy}", f"seed={seed}"]
        run(compose([*settings, f"output_dir=outputs/sweep/{number}"]))
    assert len(ran("docs/guides/sweeps.md")["runs"].curves.groupby("strategy")) == 2
    assert Path("curves.pdf").stat().st_size > 0


def test_the_guide_to_extending(plugins):
    for path, program in zip(plugins, manual.programs(LATEST, "docs/guides/extending.md"), strict=False):
        path.write_text(program)
    names = ran("docs/guides/extending.md", 2)
    names["test_the_tagger"]()
    names["test_the_utility"]()
    assert registry.taggers["word_counts"] is names["WordCounts"]


def test_the_guide_to_production(fitted, installed, monkeypatch):
    monkeypatch.syspath_prepend(installed(fitted, "disease_tagger"))
    text = "We saw an otter near Dartmoor."
    try:
        model = ran("docs/guides/production.md", 0)["model"]  # the others need spaCy, Spark and a fine-tuned model
        assert [entity[:3] for entity in model.predict([text])[0]] == fitted.predict([text])[0] != []
    finally:
        for name in [name for name in sys.modules if name.startswith("disease_tagger")]:
            del sys.modules[name]


@server.sqlite_only
def test_the_guide_to_the_server(client, project, work, monkeypatch):
    labelled = [{"text": f"Iron eases gout {number}.", "spans": [[0, 4, "Drug"]]} for number in range(30)]
    manager, *_ = project([*labelled, "Zinc eases colds.", "Salt eases cramps."], types=["Drug"], audit_size=0)
    work()
    client.base_url = client.base_url.join("/api")
    monkeypatch.setattr("httpx.Client", lambda **options: client)
    ran("docs/guides/server.md", name="a", password=PASSWORD)
    client.base_url = client.base_url.join("/")
    assert len(manager.get("/search", annotator="a")["hits"]) == 1


@server.sqlite_only
def test_the_routes_that_it_names_exist(client):
    paths = client.app.openapi()["paths"]
    known = {(method.upper(), re.sub(r"{\w+}", "1", path)) for path, methods in paths.items() for method in methods}
    named = manual.routes(LATEST)
    assert ("GET", "/api/choices") in named
    assert named - known == set()


def test_its_commands_have_their_arguments_and_options():
    commands = manual.commands(LATEST)
    assert len(commands) > 100
    assert [arguments for arguments in commands if not is_understood(arguments)] == []
    assert not is_understood(["project", "export", "Trials", "--no-such-option"])


def is_understood(arguments):
    """Whether the command exists, and takes these options and this many arguments. Nothing is run or opened."""
    command = typer.main.get_command(app)
    while True:
        context = command.context_class(command, **command.context_settings)
        try:
            _, rest, _ = command.make_parser(context).parse_args(list(arguments))
        except Exception:
            return False
        if not hasattr(command, "commands"):
            return not rest or context.allow_extra_args
        if rest[0] not in command.commands:
            return False
        command, arguments = command.commands[rest[0]], rest[1:]


@pytest.mark.slow
def test_the_settings_of_its_runs_compose():
    runs = [arguments[1:] for arguments in manual.commands(LATEST) if arguments[0] == "train"]
    runs = [arguments for arguments in runs if not any(each.startswith("-") for each in arguments)]
    assert len(runs) > 25
    for arguments in runs:
        assert compose(arguments).seed == 0
