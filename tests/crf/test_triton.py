"""The Triton back end against the compiled one: under Triton's interpreter, or on a GPU where there is one."""

import math
import os
import re
import subprocess
import sys

import pytest
import torch

from alner import AlnerError
from alner.corpus import Tagset
from alner.crf import Chain
from tests.crf.test_distributions import CASES, LENGTHS, scores, some_allowed

pytest.importorskip("triton")

GPU = torch.cuda.is_available()
pytestmark = pytest.mark.gpu if GPU else pytest.mark.slow

INPUTS = {name: (LENGTHS, case, torch.float64) for name, case in CASES.items()} | {
    "float32": ([60, 1, 9], scores([60, 1, 9], 9, 3.0, legal=Tagset(("X", "Y")).legal), torch.float32),
    "65 tags": ([3, 2], scores([3, 2], 65, legal=Tagset(tuple("abcdefghijklmnop")).legal), torch.float32),
}


def results(lengths, inputs, backend, device):
    inputs = [tensor.to(device, copy=True).requires_grad_() for tensor in inputs]
    chain = Chain(inputs[0], lengths, *inputs[1:], backend)
    values = [chain.log_partition(), chain.log_likelihood(some_allowed(inputs[0].shape).to(device))]
    weights = torch.arange(1, len(lengths) + 1, device=device)
    gradients = [g for value in values for g in torch.autograd.grad((weights * value).sum(), inputs)]
    return [result.cpu() for result in (*values, *gradients, chain.marginals(), chain.best_path(), chain.entropy())]


@pytest.mark.parametrize("case", INPUTS)
@pytest.mark.parametrize("backend", ["triton", "torch"][: 1 + GPU])
def test_values_gradients_and_paths(case, backend):
    lengths, inputs, dtype = INPUTS[case]
    inputs, tolerance = [tensor.to(dtype) for tensor in inputs], 1e-3 if dtype == torch.float32 else 1e-6
    found = results(lengths, inputs, backend, "cuda" if GPU else "cpu")
    torch.testing.assert_close(found, results(lengths, inputs, "numba", "cpu"), atol=tolerance, rtol=0)


def chain_of(tags, legal=None):
    emissions, *table = (part.to("cuda" if GPU else "cpu") for part in scores([2, 2], tags, legal=legal))
    return Chain(emissions, [2, 2], *table, "triton")


def test_labels_that_no_legal_path_fits_have_no_probability():
    chain = chain_of(3, Tagset(("X",), "IOB2").legal)
    illegal, legal = chain.log_prob(torch.tensor([0, 2, 1, 2], device=chain.emissions.device)).tolist()
    assert illegal == -math.inf < legal


def test_a_loss_with_its_gradient_is_one_launch_and_so_is_decoding(monkeypatch):
    launches, chain = [], chain_of(3)
    launch = chain._kernels._launch
    monkeypatch.setattr(chain._kernels, "_launch", lambda *a, **k: launches.append(launch(*a, **k)))
    chain.emissions.requires_grad_()
    chain.log_prob(chain.best_path()).sum().backward()
    assert len(launches) == 2


def test_too_many_tags():
    with pytest.raises(AlnerError, match="128 tags at most"):
        chain_of(129).best_path()


def test_the_kernels_compile_for_a_gpu_and_spill_no_register(tmp_path):
    """The interpreter is laxer about types than the compiler, which needs no GPU either."""
    code = """
import subprocess, triton
from triton.backends.compiler import GPUTarget
from alner.crf import triton_backend as backend, triton_kernels as kernels

types = {"offsets": "*i64", "path": "*i64", "origins": "*i32", "log_z": "*fp64", "K": "i32", "WIDTH": "constexpr"}
for architecture, width in (80, 8), (90, 8), (90, backend.MAX_TAGS):
    for kernel in kernels.forward_backward, kernels.best_path, kernels.transition_counts:
        signature = {name: types.get(name, "*fp32") for name in kernel.arg_names}
        source = triton.compiler.ASTSource(kernel, signature, {"WIDTH": width})
        warps = 1 if kernel is kernels.transition_counts else backend.warps_for(width)
        compiled = triton.compile(source, target=GPUTarget("cuda", architecture, 32), options={"num_warps": warps})
        with open("kernel.cubin", "wb") as file:
            file.write(compiled.asm["cubin"])
        subprocess.run([triton.knobs.nvidia.cuobjdump.path, "-res-usage", "kernel.cubin"], check=True)
"""
    environment = os.environ | {"TRITON_INTERPRET": "0", "TRITON_CACHE_DIR": str(tmp_path)}
    usage = subprocess.check_output([sys.executable, "-c", code], env=environment, cwd=tmp_path, text=True)
    assert re.findall(r"STACK:(\d+)", usage) == ["0"] * 9
