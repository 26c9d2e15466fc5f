import threading
from types import SimpleNamespace

from alner.taggers.copying import copy_attributes


def test_only_what_cannot_be_copied_is_shared():
    inner = [1]
    values = {f"value{number}": SimpleNamespace(items=[number]) for number in range(50)}
    source, target = SimpleNamespace(locked=[inner, threading.Lock()], inner=inner, **values), SimpleNamespace()
    assert copy_attributes(source, target) == ["locked"]
    assert target == source
    assert target.inner is not inner
