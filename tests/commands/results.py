import csv


def curve(folder):
    with (folder / "curve.csv").open() as file:
        return list(csv.DictReader(file))


def results(folder):
    """All that a seed decides."""
    rows = [{name: value for name, value in row.items() if not name.endswith("_time")} for row in curve(folder)]
    return rows, (folder / "labelled.jsonl").read_text(), snapshot(folder / "model")


def snapshot(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}
