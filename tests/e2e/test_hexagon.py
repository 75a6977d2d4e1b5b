"""Hexagon, under qemu. `make test-hexagon` also runs the portable tests there."""

import json
import re

import numpy as np
import pytest
from assembly import hardware_loops, heavy_model, matching
from checking import compile_model
from compiling import assert_agree, run_bundle, run_model
from layer_tables import Table, given, op
from machines import HEXAGON
from quantized_graphs import Graph, specified
from test_integer_code import models
from test_quantized_tflite import block, built
from texts import check_text, normal, save_text

RELU = "(float[n, 7] x) => (y) { y = Relu(x) }"
SPILL = r".*vmemu?\(r(29|30)"


@pytest.fixture
def device(optima, emulated):
    optima.target = HEXAGON
    return emulated(HEXAGON)


def assembly_of(optima, model, target=HEXAGON):
    return optima("compile", model, "--target", target, "--emit=asm", "-o", "-").stdout


def matmul(g, weight_zero=0):
    a, w = g.input(g.integers(np.uint8, 48, 256)), g.integers(np.int8, 256, 64)
    g.output(g("MatMulInteger", a, w, np.uint8(3), np.int8(weight_zero)))


def convolution(g, channels, filters, taps, size, group=1, stride=1):
    x = g("Transpose", g.input(g.integers(np.int8, 1, size, size, channels)), perm=[0, 3, 1, 2])
    w = g.integers(np.int8, filters, channels // group, taps, taps)
    window = {"pads": [taps // 2] * 4, "strides": [stride] * 2, "group": group}
    g.output(g("Transpose", g("ConvInteger", x, w, np.int8(-5), **window), perm=[0, 2, 3, 1]))


VRMPY = r"v\d+\.w \+= vrmpy\(v\d+\.b,v\d+\.b\)"
INTEGER_LAYERS = {
    "matmul": (matmul, VRMPY, 16),
    "weights off centre": (lambda g: matmul(g, 5), r"v\d+\.w = vdmpy\(v\d+\.h,v\d+\.h\):sat", 16),
    "pointwise": (lambda g: convolution(g, 64, 64, 1, 12), VRMPY, 16),
    "direct": (lambda g: convolution(g, 32, 64, 3, 12), VRMPY, 16),
    "three channels": (lambda g: convolution(g, 3, 8, 3, 96, stride=2), VRMPY, 16),
    "depthwise": (lambda g: convolution(g, 64, 64, 3, 12, group=64), r"v\d+\.w \+= vmpyie", 16),
}


@pytest.mark.parametrize("layer", INTEGER_LAYERS)
def test_integer_layers_multiply_in_hvx(optima, device, tmp_path, layer):
    make, instruction, least = INTEGER_LAYERS[layer]
    g = Graph()
    make(g)
    text, inputs = assembly_of(optima, g.save(tmp_path)), list(g.feed.values())
    loops = [loop for loop in hardware_loops(text) if matching(loop, instruction)]
    assert max(len(matching(loop, instruction)) for loop in loops) >= least
    for loop in loops:
        assert not matching(loop, SPILL), "\n".join(loop)
    assert "lanewise" not in text, "the scalar core goes through a vector's lanes"
    assert "mem_noshuf" not in text, "qemu 7.2 can get those packets wrong"
    assert_agree(run_model(optima, device, "model.onnx", inputs), specified(g))


def assert_same_bits(optima, optima_run, device, model, inputs):
    expected = run_model(optima, optima_run, model, inputs, "--target=host")
    for found, wanted in zip(run_model(optima, device, model, inputs), expected, strict=True):
        np.testing.assert_array_equal(found, wanted, strict=True)


def test_a_quantized_network_has_the_bits_of_this_machine(optima, optima_run, device, tmp_path):
    model = built(block)
    (tmp_path / "model.tflite").write_bytes(model.pack())
    assert_same_bits(optima, optima_run, device, "model.tflite", model.feed)


@pytest.mark.long
def test_integer_layers_have_the_bits_of_this_machine(optima, optima_run, device, tmp_path):
    for model, inputs in models(tmp_path):
        assert_same_bits(optima, optima_run, device, model, inputs)


def test_a_float_network_is_right(optima, device):
    text = """(float[n, 3, 6, 6] x) => (y) {
        c = Conv<strides=[2, 2]>(x, w)
        s = Sigmoid(c)
        f = Flatten(s)
        m = MatMul(f, v)
        y = Softmax(m)
    }"""
    runs = [[normal(batch, 3, 6, 6)] for batch in (1, 5)]
    check_text(optima, device, text, runs, w=normal(8, 3, 3, 3), v=normal(32, 5))


@pytest.mark.parametrize("layer", ["matmul", "direct", "depthwise"])
def test_v68_computes_floats_in_hvx(optima, layer):
    """Only compiled, since qemu 7.2 cannot run it."""
    compile_model(optima, heavy_model(layer), "--target=hexagon-v68")
    text = assembly_of(optima, "model.onnx", "hexagon-v68")
    multiply = r"v\d+\.sf = vmpy\(v\d+\.sf,v\d+\.sf\)"
    assert max(len(matching(loop, multiply)) for loop in hardware_loops(text)) >= 16
    assert not re.search("sfmpy|lanewise", text)


def pairs(edges, noise):
    return np.concatenate([np.reshape(np.meshgrid(edges, edges), (2, -1)), noise], axis=1)


def run_table(optima, device, calls):
    table = Table(calls, 21)
    table.compile(optima)
    return table.run(device, table.feed({}))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_floats_without_an_instruction_round_as_ieee_754_says(optima, device, dtype):
    limits, random = np.finfo(dtype), np.random.default_rng(0)
    sizes = [0, 1, 3, 0.5, 2.5, limits.smallest_subnormal, limits.tiny, limits.max, np.inf, np.nan]
    any_bits = random.integers(0, 256, (2, 2000 * limits.bits // 8), np.uint8).view(dtype)
    noise = np.concatenate([any_bits, random.normal(0, 9, (2, 1000)).astype(dtype)], axis=1)
    a, b = pairs(np.array([*sizes, *(-size for size in sizes)], dtype), noise)
    x, y = given(a), given(b)
    calls = [op("Mul", x, y), op("Div", x, y), op("Sqrt", x), op("Floor", x), op("Round", x)]
    with np.errstate(all="ignore"):
        expected = [a * b, a / b, np.sqrt(a), np.floor(a), np.round(a)]
    for call, found, wanted in zip(calls, run_table(optima, device, calls), expected, strict=True):
        np.testing.assert_array_equal(found, wanted, call.layer, strict=True)
        is_number = ~np.isnan(wanted)
        assert (np.signbit(found) == np.signbit(wanted))[is_number].all(), call.layer


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_choice_between_floats_keeps_a_nan(optima, device, dtype):
    a, b = np.reshape(np.meshgrid(*[np.array([1, -2, np.nan, np.inf], dtype)] * 2), (2, -1))
    x, y = given(a), given(b)
    calls = [op("Relu", x), op("Max", x, y), op("Where", op("Less", x, y), x, y)]
    expected = [np.maximum(a, 0), np.maximum(a, b), np.where(a < b, a, b)]
    assert_agree(run_table(optima, device, calls), expected)


def test_integer_division_is_that_of_this_machine(optima, optima_run, device):
    random = np.random.default_rng(0)
    edges = [0, 1, -1, 2**31, 2**32, 2**63 - 1, -(2**63), 2**53 + 1]
    a, b = pairs(edges, random.integers(-(2**63), 2**63, (2, 999)) >> random.integers(0, 64, 999))
    b = np.concatenate([b[:64], random.permutation(b[64:])])
    calls = [
        op(name, given(a.astype(dtype)), given(b.astype(dtype)))
        for name in ("Div", "Mod")
        for dtype in (np.int64, np.uint64, np.int32, np.uint32, np.int8)
    ]
    table = Table(calls, 21)
    assert_same_bits(optima, optima_run, device, table.save(optima), list(table.feed({}).values()))


def test_the_runner_describes_its_target(optima, device, tmp_path):
    (tmp_path / "dsp.json").write_text(device("--describe").stdout)
    described, built_in = (optima("targets", name, "--json") for name in ("dsp.json", HEXAGON))
    assert json.loads(described.stdout) == json.loads(built_in.stdout)


def test_the_runner_reports_as_optima_run_does(optima, optima_run, device, tmp_path):
    model = save_text(optima, "(float[n] x, int64[n] i) => (y, j) { y = Neg(x) j = Neg(i) }")
    np.save(tmp_path / "x.npy", np.float32([0.1, -25, 3e-7, 1e20, np.nan, 123456.7]))
    np.save(tmp_path / "i.npy", np.int64([0, -1, 2**62, 7, 8, 9]))
    reports = []
    for runner, target in [(device, HEXAGON), (optima_run, "host")]:
        optima("compile", model, "-o", "model.optb", "--target", target, "--self-test=seeded")
        inputs = ["model.optb", "--input=x.npy", "--input=i=i.npy"]
        outputs = json.loads(runner(*inputs, "--json").stdout)["outputs"]
        reports.append(
            [runner(*inputs).stdout, outputs, runner("model.optb", "--self-test").stdout]
        )
    assert reports[0] == reports[1]


def test_the_runner_names_what_is_wrong(optima, device, tmp_path):
    optima("compile", save_text(optima, RELU), "-o", "model.optb")
    content = (tmp_path / "model.optb").read_bytes()
    (tmp_path / "short.optb").write_bytes(content[:-1])
    (tmp_path / "damaged.optb").write_bytes(content.replace(b"hexagon-v66", b"hexagon-v67"))
    np.save(tmp_path / "x.npy", normal(2, 8))
    for arguments, message in [
        (["absent.optb"], "No such file or directory"),
        (["short.optb"], "truncated"),
        (["damaged.optb"], "damaged"),
        (["model.optb", "--input=x.npy"], 'input "x"'),
        (["model.optb", "--input=model.onnx"], "model.onnx: "),
    ]:
        assert message in device.fails(*arguments)
    assert "--bench" in device.fails("model.optb", "--bench=1", status=2)
    x = normal(5, 7)
    np.testing.assert_array_equal(run_bundle(device, [x])[0], np.maximum(x, 0))


@pytest.mark.parametrize(
    ("target", "message"),
    [
        ("x86-64-v2", "for the x86_64 architecture, but this machine is hexagon"),
        ("hexagon-v68", "lacks: hvx-ieee-fp, hvxv68, v68\n"),
    ],
)
def test_a_bundle_for_another_machine_is_refused(optima, device, target, message):
    optima("compile", save_text(optima, RELU), "-o", "model.optb", "--target", target)
    assert message in device.fails("model.optb")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"vector_bytes": 64}, '"vector_bytes" must be 128 on Hexagon, not 64'),
        ({"features": ["v66"]}, 'must include or imply "hvxv66"'),
        ({"cpu": "hexagonv65"}, 'unknown cpu "hexagonv65"'),
    ],
)
def test_a_bad_descriptor_is_refused(optima, tmp_path, change, message):
    (tmp_path / "dsp.json").write_text(json.dumps({"name": "dsp", "base": HEXAGON} | change))
    assert message in optima.fails("targets", "dsp.json")


def test_c_is_not_emitted(optima):
    command = ["compile", save_text(optima, RELU), "--target", HEXAGON, "--emit=c", "-o", "a.c"]
    assert "--emit c has no vectors as wide as Hexagon's" in optima.fails(*command)
