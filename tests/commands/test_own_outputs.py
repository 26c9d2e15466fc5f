"""A command replaces only its own earlier output, and only while that is unchanged."""

import shutil
import stat
from pathlib import Path

import numpy as np
import pytest

from alner import AlnerError, read, shipping, write
from alner.bulk import parts
from alner.storage import own_outputs, write_text
from alner.taggers import Examples, FeatureCRF

OUTPUTS = [["out.jsonl"], ["out.tsv.gz"], ["out.alner"], ["out", "--to", "brat"]]


@pytest.fixture(autouse=True)
def inputs(fitted, demo, tmp_path):
    fitted.save(tmp_path / "model")
    write(demo[1].take(range(3)), tmp_path / "a.jsonl")
    write(demo[1].take(range(3, 9)), tmp_path / "b.jsonl")


@pytest.fixture
def other(demo, tmp_path):
    (tagger := FeatureCRF()).fit(Examples.of(demo[0].take(range(9))), np.random.default_rng(0))
    tagger.save(tmp_path / "other")
    return tagger


def everything():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def command(name, source, output):
    return ["convert", source, *output] if name == "convert" else ["predict", "model", source, "-o", *output]


@pytest.mark.parametrize("output", OUTPUTS, ids=lambda output: output[0])
@pytest.mark.parametrize(("name", "rival"), [("predict", "convert"), ("convert", "predict")])
def test_an_output_is_replaced_until_somebody_changes_it(alner, name, rival, output, monkeypatch):
    alner(*command(name, "b.jsonl", output))
    alner(*command(name, "a.jsonl", output))
    assert len(read(output[0])) == 3
    assert {path.name for path in Path().iterdir()} == {"model", "a.jsonl", "b.jsonl", output[0]}

    monkeypatch.setattr(parts, "tag", None)  # no work is begun
    assert f"`alner {rival}` is not known" in alner(*command(rival, "b.jsonl", output), status=1)
    with next(Path("out").glob("*.ann"), Path(output[0])).open("ab") as file:
        file.write(b"\n")
    before = everything()
    assert "has been changed since" in alner(*command(name, "b.jsonl", output), status=1)
    assert everything() == before


def test_labels_and_a_copy_of_an_output_stay_and_an_empty_file_is_filled(alner):
    alner("predict", "model", "a.jsonl", "-o", "out.jsonl")
    shutil.copy("out.jsonl", "kept.jsonl")
    Path("link.jsonl").symlink_to("b.jsonl")
    before = everything()
    for name in ("b.jsonl", "kept.jsonl", "link.jsonl"):
        assert "move or delete this one" in alner("predict", "model", "a.jsonl", "-o", name, status=1)
    assert everything() == before
    Path("empty.jsonl").touch()
    alner("predict", "model", "a.jsonl", "-o", "empty.jsonl")
    assert len(read("empty.jsonl")) == 3


@pytest.mark.parametrize("output", [OUTPUTS[0], OUTPUTS[-1]], ids=lambda output: output[0])
def test_a_correction_during_the_job_stays_and_so_do_the_private_parts(alner, output, monkeypatch):
    alner(*command("predict", "a.jsonl", output))
    corrected, tag = next(Path("out").glob("*.ann"), Path(output[0])), parts.tag
    monkeypatch.setattr(parts, "tag", lambda *arguments: (corrected.write_text("Mine."), tag(*arguments)))
    assert "has been changed since" in alner(*command("predict", "b.jsonl", output), status=1)
    assert corrected.read_text() == "Mine."
    assert stat.S_IMODE(Path(f".{output[0]}.parts").stat().st_mode) == 0o700


@pytest.mark.parametrize(("output", "mode"), [(OUTPUTS[0], 0o600), (OUTPUTS[-1], 0o700)], ids=["file", "folder"])
def test_an_output_that_was_made_private_stays_so(alner, output, mode):
    alner(*command("convert", "a.jsonl", output))
    Path(output[0]).chmod(mode)
    alner(*command("convert", "b.jsonl", output))
    assert stat.S_IMODE(Path(output[0]).stat().st_mode) == mode


def test_a_folder_is_not_replaced_by_what_is_read_from_a_part_of_it(alner):
    alner("convert", "a.jsonl", "out", "--to", "brat")
    assert "holds the input" in alner("convert", next(Path("out").glob("*.ann")), "out", "--to", "brat", status=1)
    assert len(read("out")) == 3


def test_a_model_is_refused_by_its_folder(fitted, tmp_path):
    with (
        pytest.raises(AlnerError, match="model: there is something"),
        own_outputs("fit", tmp_path / "model/model.json"),
    ):
        fitted.save(tmp_path / "model")


def test_fit_replaces_its_own_model_and_no_other(alner):
    fit = ["fit", "b.jsonl", "--tagger", "feature_crf", "-o"]
    assert "model: there is something here already" in alner(*fit, "model", status=1)
    alner(*fit, "mine")
    Path("mine/notes.txt").write_text("Mine.")
    alner(*fit, "mine")
    assert Path("mine/notes.txt").exists()


def test_a_batch_that_was_labelled_in_place_stays(alner):
    for _ in range(2):
        alner("select", "none", "a.jsonl", "-o", "batch.jsonl")
    shutil.copy("b.jsonl", "batch.jsonl")
    assert "has been changed since" in alner("select", "none", "a.jsonl", "-o", "batch.jsonl", status=1)


def test_without_a_cache_an_output_is_written_and_never_replaced(alner, monkeypatch):
    monkeypatch.setenv("ALNER_CACHE", "a.jsonl")  # a file, in which no folder can be made
    alner("convert", "b.jsonl", "out.jsonl")
    assert "not known" in alner("convert", "b.jsonl", "out.jsonl", status=1)


def test_files_in_a_shared_folder_are_checked_as_they_are_written(tmp_path):
    for text in ("first", "second"):
        with own_outputs("report", None, within=tmp_path):
            write_text(tmp_path / "figure.svg", text)
    assert (tmp_path / "figure.svg").read_text() == "second"
    with pytest.raises(AlnerError, match="not known"), own_outputs("report", within=tmp_path):
        write_text(tmp_path / "a.jsonl", "")
    assert len(read(tmp_path / "a.jsonl")) == 3


def test_a_wheel_is_replaced_only_from_the_same_models_folder(alner, other):
    options, wheel = ["-o", "dist", "--name", "mine"], Path("dist/mine-1.0-py3-none-any.whl")
    alner("package", "model", *options)
    before = everything()
    assert f"{wheel}: there is something here already" in alner("package", "other", *options, status=1)
    assert everything() == before
    other.save("model")
    alner("package", "model", *options)
    assert wheel.read_bytes() != before[wheel]


def test_different_models_get_different_names(alner, other):
    said = [alner("package", model, "-o", "dist") for model in ("model", "other", "model")]
    names = {path.name.partition("-")[0] for path in Path("dist").glob("*.whl")}
    assert len(names) == 2 and names == {each.split("import ")[1].split(".")[0] for each in said}


def test_a_readme_of_ones_own_stays_in_python_too(fitted, tmp_path):
    (tmp_path / "README.md").write_text("Mine.")
    with pytest.raises(AlnerError, match=r"README\.md: there is something here already"):
        shipping.write_wheel(fitted, tmp_path)
    assert (tmp_path / "README.md").read_text() == "Mine." and not any(tmp_path.glob("*.whl"))


def test_a_backup_replaces_none_of_another_project_with_the_same_name(alner):
    for data in ("first", "second"):
        alner("project", "create", "P", "--types", "X", "--data", data)
    for _ in range(2):
        alner("project", "backup", "P", "-o", "p.zip", "--data", "first")
    kept = Path("p.zip").read_bytes()
    assert "from the same source" in alner("project", "backup", "P", "-o", "p.zip", "--data", "second", status=1)
    assert Path("p.zip").read_bytes() == kept
