"""Frozen matrix products in 8-bit integers, for serving and training alike.

A few huge activations ruin plain int8 in these backbones. Each input is therefore turned by a
block Hadamard matrix H, which spreads them out, and the weights by the same H, so that
(xH)(WH)ᵀ = xWᵀ. Each row then gets its own scale, so no row's result depends on its batch.
"""

import math
import os
from collections.abc import Callable
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
import psutil
import torch

from engine.errors import EngineError

_BLOCK = 64
# AVX2 adds pairs of products in 16 bits, which full 8-bit weights would overflow.
_WEIGHT_LIMIT = 63
# Part of each cached kernel's name: raise it when `_kernel_graph` changes.
_FORMAT = 1


class FrozenLinear:
    """x ↦ xWᵀ for a fixed W. Gradients pass through to x, also in int8."""

    def __init__(self, weight: Callable[[], torch.Tensor], cache_stem: Path) -> None:
        self._weight = weight
        self._stem = cache_stem
        self.forward_kernel = _Kernel(weight, Path(f"{cache_stem}.forward{_FORMAT}.onnx"))

    @cached_property
    def backward_kernel(self) -> "_Kernel":
        return _Kernel(lambda: self._weight().T, Path(f"{self._stem}.backward{_FORMAT}.onnx"))

    def __call__(self, rows: torch.Tensor) -> torch.Tensor:
        return _Product.apply(rows, self) if rows.requires_grad else self.forward_kernel(rows)


class _Product(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, rows: torch.Tensor, linear: FrozenLinear) -> torch.Tensor:
        context.linear = linear
        return linear.forward_kernel(rows.detach())

    @staticmethod
    def backward(context: Any, gradient: torch.Tensor) -> tuple[torch.Tensor, None]:
        return context.linear.backward_kernel(gradient), None


class _Kernel:
    def __init__(self, weight: Callable[[], torch.Tensor], path: Path) -> None:
        options = _session_options()
        if not path.exists():
            _write_atomically(path, _kernel_graph(weight()))
        try:
            self._session = onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])
        except Exception as error:  # ONNX Runtime's errors share no base class.
            raise EngineError(
                f"Could not load {path}. Delete {path.parent}, which is rebuilt, and try again."
            ) from error

    def __call__(self, rows: torch.Tensor) -> torch.Tensor:
        return torch.from_numpy(self._session.run(["y"], {"x": rows.contiguous().numpy()})[0])


def thread_count() -> int:
    cores = min(psutil.cpu_count(logical=False) or 1, 8)
    return int(os.environ.get("OMP_NUM_THREADS") or max(cores, min(os.cpu_count() or 1, 2)))


@cache
def _session_options() -> onnxruntime.SessionOptions:
    # All kernels share one pool. A second one, torch's, would fight it for the cores.
    onnxruntime.capi._pybind_state.set_global_thread_pool_sizes(thread_count(), 1)
    torch.set_num_threads(1)
    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.use_per_session_threads = False
    # Otherwise each of a hundred kernels holds on to the most memory that it ever needed.
    options.enable_cpu_mem_arena = False
    options.enable_mem_pattern = False
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    return options


def _write_atomically(path: Path, content: bytes) -> None:
    partial = path.with_suffix(f".{os.getpid()}.partial")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with partial.open("wb") as file:
            file.write(content)
            os.fsync(file.fileno())
        partial.replace(path)
    except OSError as error:
        raise EngineError(f"Could not prepare the model in {path.parent}: {error}") from error


def _hadamard(size: int) -> np.ndarray:
    matrix: np.ndarray = np.ones((1, 1))
    while len(matrix) < size:
        matrix = np.kron(matrix, [[1, 1], [1, -1]])
    return (matrix / math.sqrt(size)).astype(np.float32)


def _kernel_graph(weight: torch.Tensor) -> bytes:
    from onnx import TensorProto, helper, numpy_helper

    outputs, inputs = weight.shape
    block = math.gcd(inputs, _BLOCK)
    turn = _hadamard(block)
    turned = (weight.reshape(-1, block) @ torch.from_numpy(turn)).view(outputs, inputs)
    scales = torch.maximum(turned.amax(1), -turned.amin(1)).clamp(min=1e-20) / _WEIGHT_LIMIT
    constants = {
        "weights": turned.div_(scales[:, None]).round_().to(torch.int8).T.contiguous().numpy(),
        "weight_scales": scales.numpy(),
        "turn": turn,
        "blocks": np.array([-1, block]),
        "rows": np.array([-1, inputs]),
        "columns": np.array([1]),
        "tiny": np.array(1e-20, np.float32),
        "step": np.array(1 / 127, np.float32),
        "zero": np.array(128, np.uint8),
    }
    node = helper.make_node
    nodes = [
        node("Reshape", ["x", "blocks"], ["x_blocks"]),
        node("MatMul", ["x_blocks", "turn"], ["turned_blocks"]),
        node("Reshape", ["turned_blocks", "rows"], ["turned"]),
        node("Abs", ["turned"], ["sizes"]),
        node("ReduceMax", ["sizes", "columns"], ["largest"]),
        node("Max", ["largest", "tiny"], ["row_scales"]),
        node("Div", ["turned", "row_scales"], ["unit"]),
        node("QuantizeLinear", ["unit", "step", "zero"], ["bytes"]),
        node(
            "MatMulIntegerToFloat",
            ["bytes", "weights", "step", "weight_scales", "zero"],
            ["product"],
            domain="com.microsoft",
        ),
        node("Mul", ["product", "row_scales"], ["y"]),
    ]
    graph = helper.make_graph(
        nodes,
        "frozen_linear",
        [helper.make_tensor_value_info("x", TensorProto.FLOAT, ["n", inputs])],
        [helper.make_tensor_value_info("y", TensorProto.FLOAT, None)],
        [numpy_helper.from_array(value, name) for name, value in constants.items()],
    )
    opsets = [helper.make_opsetid("", 21), helper.make_opsetid("com.microsoft", 1)]
    return helper.make_model(graph, opset_imports=opsets, ir_version=10).SerializeToString()
