import pytest
import torch


@pytest.fixture
def on_threads():
    def call(threads, function):
        torch.set_num_threads(threads)
        return function()

    before = torch.get_num_threads()
    yield call
    torch.set_num_threads(before)
