"""The integer product itself: unsigned bytes around 128, times signed bytes with a scale a column.

oneDNN, which comes with torch, is up to twice as fast where the CPU has AVX-512 VNNI. Elsewhere it
is several times slower than ONNX Runtime on a few rows, or missing.
"""

import ctypes
import os
from functools import cache
from pathlib import Path
from typing import Any, ClassVar
from weakref import WeakValueDictionary

import psutil
import torch
from safetensors.torch import load_file, save

ZERO = 128


class OneDnn:
    """Packing takes 7 s a gigabyte, so the file holds the packed bytes."""

    suffix = "safetensors"
    # Only oneDNN can lay out a packed tensor. One of each shape serves as the mould for the rest.
    _moulds: ClassVar = WeakValueDictionary[tuple[int, ...], torch.Tensor]()

    @staticmethod
    def prepare(weights: torch.Tensor, scales: torch.Tensor) -> bytes:
        """`weights` is (outputs, inputs)."""
        packed = torch.ops.onednn.qlinear_prepack(weights, None)
        probe = (torch.arange(weights.shape[1]) % 251).to(torch.uint8)[None]
        answer = _multiply(probe, packed, scales, torch.zeros_like(scales, dtype=torch.long))
        return save({"packed": _bytes(packed), "scales": scales, "probe": probe, "answer": answer})

    def __init__(self, path: Path) -> None:
        stored = load_file(path)
        self._scales: torch.Tensor = stored["scales"].clone()
        self._zeros = torch.zeros_like(self._scales, dtype=torch.long)
        shape = len(self._scales), stored["probe"].shape[1]
        if (mould := self._moulds.get(shape)) is None:
            blank = torch.zeros(shape, dtype=torch.int8)
            self._packed = self._moulds[shape] = torch.ops.onednn.qlinear_prepack(blank, None)
        else:
            self._packed = mould.clone()
        _bytes(self._packed).copy_(stored["packed"])
        if not torch.allclose(self(stored["probe"]), stored["answer"]):
            raise ValueError("Packed for another CPU or another release of torch.")

    def __call__(self, rows: torch.Tensor) -> torch.Tensor:
        return _multiply(rows, self._packed, self._scales, self._zeros)


def _multiply(rows: torch.Tensor, *weights: torch.Tensor) -> torch.Tensor:
    as_plain_floats: tuple[object, ...] = None, 1.0, 0, torch.float32, "none", [], ""
    return torch.ops.onednn.qlinear_pointwise.default(rows, 1.0, ZERO, *weights, *as_plain_floats)


def _bytes(packed: torch.Tensor) -> torch.Tensor:
    """A view, good for as long as `packed` lives."""
    memory = ctypes.c_uint8 * torch.ops.mkldnn._nbytes(packed)
    address = torch.ops.mkldnn.data_ptr(packed)
    return torch.frombuffer(memory.from_address(address), dtype=torch.uint8)


class OnnxRuntime:
    suffix = "onnx"

    @staticmethod
    def prepare(weights: torch.Tensor, scales: torch.Tensor) -> bytes:
        from onnx import TensorProto, helper, numpy_helper

        constants = {
            "weights": weights.T.contiguous(),
            "one": torch.tensor(1.0),
            "scales": scales,
            "zero": torch.tensor(ZERO, dtype=torch.uint8),
        }
        domain = "com.microsoft"
        graph = helper.make_graph(
            [helper.make_node("MatMulIntegerToFloat", ["x", *constants], ["y"], domain=domain)],
            "product",
            [helper.make_tensor_value_info("x", TensorProto.UINT8, ["n", weights.shape[1]])],
            [helper.make_tensor_value_info("y", TensorProto.FLOAT, None)],
            [numpy_helper.from_array(value.numpy(), name) for name, value in constants.items()],
        )
        opsets = [helper.make_opsetid("", 21), helper.make_opsetid(domain, 1)]
        return helper.make_model(graph, opset_imports=opsets, ir_version=10).SerializeToString()

    def __init__(self, path: Path) -> None:
        from onnxruntime import InferenceSession

        self._session = InferenceSession(path, _session_options(), ["CPUExecutionProvider"])

    def __call__(self, rows: torch.Tensor) -> torch.Tensor:
        return torch.from_numpy(self._session.run(["y"], {"x": rows.numpy()})[0])


Kernel = OneDnn | OnnxRuntime


@cache
def fastest() -> type[Kernel]:
    if torch.backends.mkldnn.is_available() and torch.cpu.get_capabilities().get("avx512_vnni"):
        torch.set_num_threads(_thread_count())
        return OneDnn
    return OnnxRuntime


def _thread_count() -> int:
    cores = min(psutil.cpu_count(logical=False) or 1, 8)
    return int(os.environ.get("OMP_NUM_THREADS") or max(cores, min(os.cpu_count() or 1, 2)))


@cache
def _session_options() -> Any:
    import onnxruntime

    # All kernels share one pool. A second one, torch's, would fight it for the cores.
    onnxruntime.capi._pybind_state.set_global_thread_pool_sizes(_thread_count(), 1)
    torch.set_num_threads(1)
    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.use_per_session_threads = False
    # Otherwise each of a hundred kernels holds on to the most memory that it ever needed.
    options.enable_cpu_mem_arena = False
    options.enable_mem_pattern = False
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    return options
