"""ONNX's operators on quantized numbers, and those that ONNX Runtime's quantizers add."""

import ml_dtypes
import numpy as np
import onnx
import pytest
from checking import write_target
from compiling import assert_agree, count_layers, emit_graph, run_model
from onnxruntime import quantization
from quantized_graphs import (
    Graph,
    built,
    integer_products,
    network,
    run_unoptimised,
    specified,
    spelt_out,
)

pytestmark = pytest.mark.portable


def ours(optima, optima_run, g, *flags):
    return run_model(optima, optima_run, g.save(optima.folder), list(g.feed.values()), *flags)


def by_onnx_runtime(g):
    return run_unoptimised(g.to_onnx().SerializeToString(), g.feed.values())


def assert_within_a_step(found, expected):
    for got, wanted in zip(found, expected, strict=True):
        assert (got.dtype, got.shape) == (wanted.dtype, wanted.shape)
        distance = np.abs(got.astype(int) - wanted)
        assert distance.max() <= 1
        assert distance.mean() < 0.05, "only near ties may differ"


@pytest.mark.parametrize("target", ["v3", "v2", "v4", "wide", "v3-small"])
def test_integer_products_are_exact(optima, optima_run, target):
    g, flags = built(integer_products), ["--check-bounds"] * (target != "v3")
    found = ours(
        optima, optima_run, g, "--target", write_target(optima, optima_run, target), *flags
    )
    assert_agree(found, specified(g))


def test_layers_between_dequantize_and_quantize(optima, optima_run):
    g = built(spelt_out)
    assert_within_a_step(ours(optima, optima_run, g), specified(g))
    layers = count_layers(emit_graph(optima, "model.onnx"))
    assert (layers["QLinearConv"], layers["QLinearMatMul"], layers["Lookup"]) == (2, 5, 1)
    assert not layers.keys() & {"Conv", "Gemm", "MatMul", "Pad", "Softmax", "GlobalAveragePool"}


@pytest.mark.parametrize("rows", [1, 2, 3, 70])
@pytest.mark.parametrize("target", ["v3", "wide"])
def test_weights_stay_as_codes(optima, optima_run, rows, target):
    g = Graph()
    for dtype, depth, columns, block, has_zeros in [
        (ml_dtypes.uint4, 96, 50, 32, True),
        (ml_dtypes.int4, 75, 24, 16, False),
        (ml_dtypes.int4, 30, 9, 6, True),
        (np.int8, 41, 33, 0, False),
        (np.uint8, 64, 7, 32, True),
    ]:
        shape = (-(-depth // block), columns) if block else (columns,)
        zeros = g.integers(dtype, *shape) if has_zeros else None
        codes, axis = g.integers(dtype, depth, columns), 0 if block else 1
        w = g("DequantizeLinear", codes, g.reals(*shape), zeros, axis=axis, block_size=block)
        g.output(g("MatMul", g.input(g.reals(1, rows, depth), "n", "m"), w))
        table = g("DequantizeLinear", codes, g.reals(*shape), zeros, axis=axis, block_size=block)
        g.output(g("Gather", table, g.input(g.random.integers(-depth, depth, (2, 5)))))
    flags = ["--target", write_target(optima, optima_run, target), "--check-bounds"]
    assert_agree(ours(optima, optima_run, g, *flags), specified(g))


def test_a_bundle_holds_codes_in_their_own_size(optima, tmp_path):
    g = Graph()
    codes, scales = g.integers(ml_dtypes.int4, 1024, 960), g.reals(8, 960)
    w = g("DequantizeLinear", codes, scales, axis=0, block_size=128)
    g.output(g("MatMul", g.input(g.reals(1, 1024)), w), g("Gather", w, g.input(np.int64([3]))))
    optima("compile", g.save(tmp_path), "-o", "model.optb")
    assert (tmp_path / "model.optb").stat().st_size < 2 * codes.size * 0.6


@pytest.mark.parametrize(
    ("bits", "depth", "block"), [(4, 96, 32), (4, 80, 32), (8, 64, 16), (2, 64, 32)]
)
def test_matmul_n_bits(optima, optima_run, bits, depth, block):
    g, columns, blocks = Graph(), 21, -(-depth // block)
    sizes = {"K": depth, "N": columns, "bits": bits, "block_size": block}
    packed_zeros = g.integers(np.uint8, columns * -(-blocks * bits // 8))
    ways = [(1, None, None), (9, packed_zeros, g.reals(columns))]
    ways += [(3, g.reals(columns * blocks, low=6, high=9), None)] * (bits == 4)
    for rows, zeros, bias in ways:
        codes = g.integers(np.uint8, columns, blocks, block * bits // 8)
        operands = [
            g.input(g.reals(2, rows, depth)),
            codes,
            g.reals(columns * blocks),
            zeros,
            None,
            bias,
        ]
        g.output(g("com.microsoft::MatMulNBits", *operands, **sizes))
    assert_agree(ours(optima, optima_run, g), by_onnx_runtime(g))


def test_the_operators_of_onnx_runtimes_quantizers(optima, optima_run):
    g = Graph()

    def fed(*shape, scale=0.02):
        return g.input(g.integers(np.uint8, *shape)), scale, np.uint8(120)

    def call(layer, *operands, **attributes):
        g.output(g(f"com.microsoft::{layer}", *operands, **attributes))

    x, result = fed(2, 5, 6, 7), (0.031, np.uint8(90))
    call("QLinearAdd", *x, *fed(7, scale=0.013), *result)
    call("QLinearMul", *x, *fed(6, 7, scale=0.013), *result)
    call("QLinearSigmoid", *x, 1 / 256, np.uint8(0))
    call("QLinearLeakyRelu", *x, *result, alpha=0.21)
    call("QLinearGlobalAveragePool", *x, 0.004, np.uint8(99))
    call("QLinearAveragePool", *x, *result, kernel_shape=[3, 3], pads=[1] * 4)
    call("QLinearSoftmax", *x, 1 / 256, np.uint8(0), opset=13)
    call(
        "QLinearWhere", g.input(g.reals(2, 5, 6, 7) > 0), *x, *fed(2, 5, 6, 7, scale=0.013), *result
    )
    call("QLinearConcat", *result, *x, *fed(2, 2, 6, 7, scale=0.05), axis=1)
    w = g.integers(np.uint8, 19, 23), 0.004, np.uint8(131)
    call("QGemm", *fed(6, 23), *w, np.arange(19, dtype=np.int32) * 99, *result, transB=1)
    assert_within_a_step(ours(optima, optima_run, g), by_onnx_runtime(g))

    g = Graph()
    call("DynamicQuantizeMatMul", g.input(g.reals(4, 19)), *w, g.reals(23))
    a, scale, zero = fed(4, 19)
    call("MatMulIntegerToFloat", a, w[0], scale, w[1], zero, w[2])
    table = g.integers(ml_dtypes.int4, 11, 64), g.input(np.int64([[3, 0, 10]])), g.reals(11, 2)
    call("GatherBlockQuantized", *table, block_size=32)
    assert_agree(ours(optima, optima_run, g), by_onnx_runtime(g))


def by_its_quantizer(folder, name, feed):
    class Samples(quantization.CalibrationDataReader):
        feeds = iter([feed])

        def get_next(self):
            return next(self.feeds, None)

    files = folder / "model.onnx", folder / "q.onnx"
    common = {"per_channel": True, "reduce_range": True}  # or its own kernels saturate
    if name == "dynamic":
        return quantization.quantize_dynamic(
            *files, weight_type=quantization.QuantType.QUInt8, **common
        )
    form = (
        quantization.QuantFormat.QOperator if name == "operators" else quantization.QuantFormat.QDQ
    )
    unsigned = {"activation_type": quantization.QuantType.QUInt8} if name == "operators" else {}
    extra = {"UseQDQContribOps": name == "twins"}
    return quantization.quantize_static(
        *files, Samples(), form, extra_options=extra, **common, **unsigned
    )


@pytest.mark.parametrize("name", ["qdq", "twins", "operators", "dynamic"])
def test_what_onnx_runtimes_quantizers_write(optima, optima_run, tmp_path, name):
    g = network()
    steps = g(
        "LSTM",
        g.input(g.reals(5, 2, 16)),
        g.reals(1, 32, 16) / 4,
        g.reals(1, 32, 8) / 4,
        hidden_size=8,
    )
    g.output(steps)
    onnx.save(onnx.shape_inference.infer_shapes(g.to_onnx()), tmp_path / "model.onnx")
    by_its_quantizer(tmp_path, name, g.feed)
    found = run_model(optima, optima_run, "q.onnx", list(g.feed.values()))
    for got, wanted in zip(
        found, run_unoptimised(tmp_path / "q.onnx", g.feed.values()), strict=True
    ):
        assert np.linalg.norm(got - wanted) < 0.02 * np.linalg.norm(wanted)
    assert not count_layers(emit_graph(optima, "q.onnx")).keys() & {"Conv"}


def test_what_is_out_of_range_saturates(optima, optima_run):
    g = Graph()
    x = g.input(np.float32([-np.inf, -3e38, -2e7, -1.5, -0.5, 0.5, 2.5, 2e7, 3e38, np.inf, np.nan]))
    g.output(*[g("QuantizeLinear", x, 1.0, dtype(1)) for dtype in (np.int8, np.uint8, np.int16)])
    for y in ours(optima, optima_run, g):
        low, high = np.iinfo(y.dtype).min, np.iinfo(y.dtype).max
        assert y.tolist() == [low, low, low, max(-1, low), 1, 1, 3, high, high, high, low]
