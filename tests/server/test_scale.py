"""The database's work for a save does not grow with a project's answers, and that for an export grows in step.

It is counted, never timed: on SQLite in instructions, and on PostgreSQL in the rows that the plans visit.
"""

import pytest
import sqlalchemy as sa

from benchmarks.answers import fill


def queries_of(site, action):
    found = []

    def note(_connection, _cursor, statement, parameters, *_):
        if statement.startswith("SELECT"):
            found.append((statement, parameters))

    sa.event.listen(site.engine, "before_cursor_execute", note)
    action()
    sa.event.remove(site.engine, "before_cursor_execute", note)
    return found


def rows_visited(plan):
    rows = sum(value for name, value in plan.items() if name == "Actual Rows" or name.startswith("Rows Removed"))
    return (1 + rows) * plan["Actual Loops"] + sum(map(rows_visited, plan.get("Plans", ())))


def work_of(site, action):
    """By query, for running it again."""
    work = {}
    queries = queries_of(site, action)
    with site.engine.connect() as connection:
        for statement, parameters in queries:
            if site.is_sqlite:
                steps = []
                connection.connection.set_progress_handler(lambda steps=steps: steps.append(1), 10)
                connection.exec_driver_sql(statement, parameters).all()
                connection.connection.set_progress_handler(None, 0)
                amount = len(steps)
            else:
                explained = connection.exec_driver_sql(f"EXPLAIN (ANALYZE, FORMAT JSON) {statement}", parameters)
                amount = rows_visited(explained.scalar()[0]["Plan"])
            work[statement] = work.get(statement, 0) + amount
    return work


@pytest.mark.parametrize("kind", ["active"])
def test_work_grows_no_faster_than_the_answers(project, site, kind):
    lead, a, b = project([], kind, overlap=1, audit_size=0)

    def annotate():
        """Two people answer one item. One of them corrects it, and joins it with the sentence before."""
        item = b.next()
        for person in (a, b):
            person.answer(person.next(), "Oslo", revision=item["revision"])
        joined = a.get(f"/items/{a.get('/earlier')['number']}", start=max(item["start"] - 2, 0), end=item["end"])
        a.answer(joined, start=joined["start"], end=joined["end"], revision=joined["revision"])

    measured = []
    for answers in (310, 1240):
        fill(site, lead.project_id, answers, queued=4)
        measured.append([work_of(site, action) for action in (annotate, lead.exported)])
    (save, export), (later_save, later_export) = measured
    assert sum(later_save.values()) < 1.3 * sum(save.values()), max(later_save, key=later_save.get)
    assert sum(later_export.values()) < 1.2 * 5 * sum(export.values())
