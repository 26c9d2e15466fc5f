"""What alner writes is opened by the real tools, and their exports are read back."""

import json

from alner import read, write
from tests.corpus.test_records import marked
from tests.tools.conftest import new_project, run_in

DOCCANO = """
import json, os, shutil, sys
import backend
sys.path.insert(0, backend.__path__[0])
os.environ["DJANGO_SETTINGS_MODULE"] = "config.settings.development"
import django
django.setup()
from django.contrib.auth.models import User
from django.core.management import call_command
for command in ("migrate", "create_roles"):
    call_command(command, verbosity=0)
from data_export.celery_tasks import export_dataset
from data_import.datasets import load_dataset
from data_import.pipeline.catalog import create_file_format
from data_import.pipeline.readers import FileName
from projects.models import Member, SequenceLabelingProject
from roles.models import Role

users = [User.objects.create(username=name) for name in ("lead", "other")]
project = SequenceLabelingProject.objects.create(name="p", project_type="SequenceLabeling", created_by=users[0])
for user in users:
    Member.objects.get_or_create(user=user, project=project, defaults={"role": Role.objects.first()})
files = [FileName(full_path=sys.argv[1], generated_name="in.jsonl", upload_name="in.jsonl")]
dataset = load_dataset("SequenceLabeling", create_file_format("JSONL"), files, project)
dataset.save(users[0])
shutil.move(export_dataset(project.id, "JSONL"), sys.argv[2])
print(json.dumps([error.dict() for error in dataset.errors]))
"""
SPACY = """
import sys
from pathlib import Path
from spacy.cli.convert import convert
convert(Path(sys.argv[1]), Path(sys.argv[2]), file_type="spacy", converter="ner", n_sents=1, silent=False)
"""
CASSIS = """
import sys
from pathlib import Path
import cassis
system = cassis.load_dkpro_core_typesystem()
for path in Path(sys.argv[1]).glob("*.xmi"):
    cassis.load_cas_from_xmi(path, system).to_json(Path(sys.argv[2]) / f"{path.stem}.json")
print("done")
"""


def test_label_studio_and_a_reviewers_answer_wins(label_studio, corpus, tmp_path):
    write(corpus, tmp_path / "in.json", format="label_studio")
    project = f"/api/projects/{new_project(label_studio, corpus.types)}"
    label_studio.post(f"{project}/import", json=json.loads((tmp_path / "in.json").read_text())).raise_for_status()

    def exported(kind, name):
        (tmp_path / name).write_bytes(label_studio.get(f"{project}/export?exportType={kind}").content)
        return sorted(marked(read(tmp_path / name)))

    for kind, name in [("JSON", "out.json"), ("JSON_MIN", "least.json"), ("CSV", "out.csv")]:
        assert exported(kind, name) == sorted(marked(corpus))
    task = next(task for task in json.loads((tmp_path / "out.json").read_text()) if task["data"]["id"] == "3")
    label_studio.post(f"/api/tasks/{task['id']}/annotations/", json={"result": []}).raise_for_status()
    assert exported("JSON", "out.json") == sorted(marked(corpus)[:2])


def test_doccano_with_two_members(corpus, tmp_path):
    write(corpus, tmp_path / "in.jsonl", format="doccano")
    settings = {"DATABASE_URL": f"sqlite:///{tmp_path}/db.sqlite3", "MEDIA_ROOT": str(tmp_path)}
    assert run_in("doccano", DOCCANO, tmp_path / "in.jsonl", tmp_path / "out.zip", **settings) == "[]"
    back = read(tmp_path / "out.zip")
    assert (len(back.documents), sorted(marked(back))) == (3, sorted(marked(corpus)))


def test_spacy_convert(corpus, tmp_path):
    write(corpus, tmp_path / "in.conll")
    run_in("spacy", SPACY, tmp_path / "in.conll", tmp_path)
    assert marked(read(tmp_path / "in.spacy")) == [(" ".join(text.split()), label) for text, label in marked(corpus)]


def test_dkpro_cassis_with_inceptions_own_types(corpus, tmp_path):
    write(corpus, tmp_path / "xmi", format="uima")
    (tmp_path / "json").mkdir()
    run_in("cassis", CASSIS, tmp_path / "xmi", tmp_path / "json")
    assert marked(read(tmp_path / "json")) == marked(corpus)
