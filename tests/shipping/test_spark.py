import importlib
import json
import os
import shutil
import subprocess
import sys

import pandas as pd
import pytest

from alner.runtime import installed as runtime
from tests.conftest import blocks_in, missing

AROUND = """
import json, sys
from pyspark.sql import SparkSession
settings = {{"spark.ui.enabled": "false", "spark.driver.host": "127.0.0.1", "spark.driver.bindAddress": "127.0.0.1"}}
spark = SparkSession.builder.master("local[1]").config(map=settings).getOrCreate()
frame = spark.createDataFrame(json.loads(sys.argv[1]), "id long, label string, note string").repartition(3)
{guide}
print(json.dumps([entities.columns, sorted(map(list, entities.collect()), key=str)]))
reads = frame.mapInPandas(lambda frames: [count_reads(list(frames))], "reads long, hits long")
print(json.dumps(reads.collect()))
"""
COUNT = """
def count_reads(frames):
    import pandas
    from disease_tagger._alner.runtime.installed import _loaded
    return pandas.DataFrame({"reads": [_loaded.cache_info().misses], "hits": [_loaded.cache_info().hits]})
"""


@pytest.mark.slow
def test_the_guides_job_runs_on_local_spark_and_reads_the_model_once(fitted, demo, installed):
    if not importlib.util.find_spec("pyspark") or not shutil.which("java"):
        missing("Spark with Java")
    texts = [None, "", *(sentence.text for sentence in demo[1].take(range(20)))]
    (guide,) = (block for block in blocks_in("docs/guides/production.md", "python") if "for_spark" in block)
    site = str(installed(fitted, "disease_tagger"))
    environment = os.environ | {"PYTHONPATH": site, "PYSPARK_PYTHON": sys.executable, "SPARK_LOCAL_IP": "127.0.0.1"}
    environment["JAVA_TOOL_OPTIONS"] = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"  # which start sooner
    ids = [None if number % 2 else 2**60 + number + 1 for number in range(len(texts))]
    rows = json.dumps([[number, "own", text] for number, text in zip(ids, texts, strict=True)])
    command = [sys.executable, "-c", COUNT + AROUND.format(guide=guide), rows]
    done = subprocess.run(command, env=environment, capture_output=True, text=True, cwd=site)
    assert done.returncode == 0, done.stderr[-3000:]
    (columns, found), reads = map(json.loads, done.stdout.splitlines()[-2:])
    assert columns == ["id", "label_", "start", "end", "label", "text", "probability"]
    expected = zip(ids, fitted.predict([text or "" for text in texts], probabilities=True), strict=True)
    wanted = [[number, "own", *e[:4]] for number, each in expected for e in each if e.probability >= 0.5]
    assert wanted and [row[:-1] for row in found] == sorted(wanted, key=str)
    assert max(map(tuple, reads)) == (1, 2)


def test_an_id_that_an_older_spark_has_rounded_stops_the_job(fitted, monkeypatch):
    monkeypatch.setattr(runtime, "load", lambda threads: fitted)

    def run(ids):
        frame = pd.DataFrame({"id": ids, "text": ["We saw an otter near Dartmoor."] * 2})
        return pd.concat(runtime._entity_frames("text", {"id": "id"}, ["label"], ["id"], 0, [frame]))

    assert run([7, None])["id"].iloc[0] == 7
    with pytest.raises(ValueError, match="Cast the column to string"):
        run([2**53 + 1, None])
