import importlib
import json
import os
import shutil
import subprocess
import sys

import pytest

from tests.conftest import blocks_in
from tests.server.conftest import missing

pytestmark = pytest.mark.slow

AROUND = """
import json, sys
from pyspark.sql import SparkSession
settings = {{"spark.ui.enabled": "false", "spark.driver.host": "127.0.0.1", "spark.driver.bindAddress": "127.0.0.1"}}
spark = SparkSession.builder.master("local[1]").config(map=settings).getOrCreate()
frame = spark.createDataFrame(json.loads(sys.argv[1]), "id long, label string, note string").repartition(3)
{guide}
print(json.dumps([entities.columns, sorted(map(list, entities.collect()))]))
reads = frame.mapInPandas(lambda frames: [count_reads(list(frames))], "reads long, hits long")
print(json.dumps(reads.collect()))
"""
COUNT = """
def count_reads(frames):
    import pandas
    from disease_tagger._alner.runtime.installed import _loaded
    return pandas.DataFrame({"reads": [_loaded.cache_info().misses], "hits": [_loaded.cache_info().hits]})
"""


def test_the_guides_job_runs_on_local_spark_and_reads_the_model_once(fitted, demo, installed):
    if not importlib.util.find_spec("pyspark") or not shutil.which("java"):
        missing("Spark with Java")
    texts = [None, "", *(sentence.text for sentence in demo[1].take(range(20)))]
    (guide,) = (block for block in blocks_in("docs/guides/production.md", "python") if "for_spark" in block)
    site = str(installed(fitted, "disease_tagger"))
    environment = os.environ | {"PYTHONPATH": site, "PYSPARK_PYTHON": sys.executable, "SPARK_LOCAL_IP": "127.0.0.1"}
    environment["JAVA_TOOL_OPTIONS"] = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"  # which start sooner
    rows = json.dumps([[number, "own", text] for number, text in enumerate(texts)])
    command = [sys.executable, "-c", COUNT + AROUND.format(guide=guide), rows]
    done = subprocess.run(command, env=environment, capture_output=True, text=True, cwd=site)
    assert done.returncode == 0, done.stderr[-3000:]
    (columns, found), reads = map(json.loads, done.stdout.splitlines()[-2:])
    assert columns == ["id", "label_", "start", "end", "label", "text", "probability"]
    expected = enumerate(fitted.predict([text or "" for text in texts], probabilities=True))
    wanted = [[number, "own", *e[:4]] for number, each in expected for e in each if e.probability >= 0.5]
    assert wanted and [row[:-1] for row in found] == wanted
    assert max(map(tuple, reads)) == (1, 2)
