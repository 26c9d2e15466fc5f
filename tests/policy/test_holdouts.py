from hypothesis import given, settings
from hypothesis import strategies as st

from alner.policy import holdouts


@given(st.lists(st.integers(0, 300), min_size=2, max_size=8), st.integers(0, 50))
@settings(derandomize=True, deadline=None)
def test_a_further_upload_only_takes_from_the_others(counts, size):
    before, after = holdouts.shares(counts[:-1], size), holdouts.shares(counts, size)
    assert sum(after) == min(size, sum(counts))
    assert all(now <= then <= count for now, then, count in zip(after, before, counts, strict=False))
