"""Each file of a command can be given the options that its errors recommend."""

import json

TEXT = "We saw an otter there."


def test_the_predictions_of_evaluate(alner, file):
    gold = file(json.dumps({"text": TEXT, "spans": [[10, 15, "X"]]}), "gold.jsonl")
    found = file(json.dumps({"seen": TEXT, "heard": "It was very loud there.", "found": [[10, 15, "X"]]}), "a.jsonl")
    assert "--predicted-text-column" in alner("evaluate", gold, found, status=1)
    assert json.loads(alner("evaluate", gold, found, "--predicted-text-column", "seen", "--json"))["f1"] == 1
