"""Models that share their work with a back-end plug-in: the example, and one with faults."""

import json
import shutil
import signal
import subprocess
from pathlib import Path

import graphs
import numpy as np
import onnxruntime
import pytest
from backends import board, build_plugins, npu, partitions, reasons
from checking import check_model
from compiling import assert_agree, run_bundle
from modelling import Model
from texts import normal, run_failure, save_text

CHAIN = """(float[3, 6] x) => (y) {
    [product] a = MatMul(x, w)
    [first] b = Relu(a)
    [middle] c = Tanh(b)
    [square] d = Mul(c, c)
    [last] y = Add(d, a) }"""
RELU = "(float[3, 6] x) => (y) { [only] y = Relu(x) }"


@pytest.fixture(scope="session")
def plugins(tmp_path_factory):
    return build_plugins(tmp_path_factory.mktemp("plugins"))


@pytest.fixture(autouse=True)
def found(plugins, monkeypatch):
    monkeypatch.setenv("OPTIMA_BACKEND_PATH", str(plugins))


def toy(optima, **fields):
    return board(optima.folder, npu("toy", **fields))


def faulty(optima, fault):
    return board(optima.folder, npu("faulty", device=fault))


def check(optima, optima_run, text, *options, inputs=None, **weights):
    model = save_text(optima, text, **{"w": normal(6, 5)} | weights)
    plain = onnxruntime.SessionOptions()
    plain.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    peer = onnxruntime.InferenceSession(optima.folder / model, plain)
    optima("compile", model, "-o", "model.optb", *options)
    inputs = inputs or [normal(3, 6)]
    feed = {port.name: array for port, array in zip(peer.get_inputs(), inputs, strict=True)}
    assert_agree(run_bundle(optima_run, inputs), peer.run(None, feed))


def compile_failure(optima, text, *options):
    model = save_text(optima, text, w=normal(6, 5))
    return optima.fails("compile", model, "-o", "model.optb", *options)


def test_partitions_around_the_cpu(optima, optima_run):
    check(optima, optima_run, CHAIN, toy(optima))
    assert partitions(optima) == [
        ("npu", ["product", "first"]),
        ("cpu", ["middle"]),
        ("npu", ["square", "last"]),
    ]
    assert reasons(optima) == {
        "middle": "npu does not select it: it has only Relu, Add, Mul and MatMul, in float32"
    }
    profile = optima_run("model.optb", "--input=input0.npy", "--profile", "--bench=0", "--json")
    steps = json.loads(profile.stdout)["steps"]
    assert sorted((step["device"], step["layers"]) for step in steps) == [
        ("cpu", "middle"),
        ("npu", "product, first"),
        ("npu", "square, last"),
    ]
    first = (optima.folder / "model.optb").read_bytes()
    optima("compile", "model.onnx", "-o", "model.optb", toy(optima))
    assert (optima.folder / "model.optb").read_bytes() == first


def test_places_layers_and_no_fallback(optima, optima_run):
    check(
        optima, optima_run, CHAIN, toy(optima, layers=["MatMul", "Add", "Relu"]), "--place=f*=cpu"
    )
    assert partitions(optima) == [
        ("npu", ["product"]),
        ("cpu", ["first", "middle", "square"]),
        ("npu", ["last"]),
    ]
    assert reasons(optima)["square"] == 'npu does not have Mul among its "layers"'
    message = compile_failure(optima, CHAIN, toy(optima), "--place=middle=npu")
    assert 'node "middle" (Tanh) cannot go to npu, which does not select it' in message
    assert '"middle" (Tanh)' in compile_failure(optima, CHAIN, toy(optima), "--no-fallback")


def test_a_small_model_is_not_worth_the_transfers(optima, optima_run):
    check(optima, optima_run, CHAIN, toy(optima, takes_all=False))
    assert [device for device, _ in partitions(optima)] == ["cpu"]


def test_beside_a_gpu(optima, gpu_run):
    target = board(optima.folder, {"api": "vulkan", "takes_all": True}, npu("toy"))
    check(optima, gpu_run, CHAIN, target, "--no-fallback")
    assert [device for device, _ in partitions(optima)] == ["npu", "vulkan", "npu"]


def test_layouts_views_joins_and_shared_outputs(optima, optima_run):
    text = """(float[1, 3, 6, 5] x) => (b, y, z, again) {
        [convolve] a = Conv(x, k)
        [npu1] b = Relu(a)
        [turn] c = Transpose <perm = [0, 1, 3, 2]> (a)
        [npu2] d = Mul(c, c)
        [sine] e = Sin(d)
        [join] y = Concat <axis = 1> (e, d)
        [npu3] z = Add(e, e)
        again = Identity(z) }"""
    check(optima, optima_run, text, toy(optima), inputs=[normal(1, 3, 6, 5)], k=normal(4, 3, 3, 3))
    on_npu = [node for device, nodes in partitions(optima) if device == "npu" for node in nodes]
    assert on_npu == ["npu1", "npu2", "npu3"]


def test_weights_that_the_file_only_implies(optima, optima_run):
    text = """(float[3, 6] x) => (y) {
        turned = Transpose(codes)
        real = DequantizeLinear(turned, scale)
        [product] y = MatMul(x, real) }"""
    codes = (normal(5, 6) * 30).astype(np.int8)
    check(optima, optima_run, text, toy(optima), codes=codes, scale=np.float32(0.5))
    assert partitions(optima) == [("npu", ["product"])]


def test_random_numbers_are_not_frozen_into_weights(optima):
    text = """(float[3, 6] x) => (y) {
        [noise] r = RandomNormal <shape = [3, 6]> ()
        [last] y = Add(x, r) }"""
    optima("compile", save_text(optima, text), "-o", "model.optb", toy(optima))
    assert partitions(optima) == [("cpu", ["noise"]), ("npu", ["last"])]
    assert reasons(optima) == {"noise": "npu takes no random layer"}


def test_a_branch_between_partitions(optima, optima_run):
    text = """(float[3, 6] x, bool which) => (y) {
        [first] a = Relu(x)
        [choose] b = If(which) <then_branch = t () => (c) { c = Sin(a) },
                                else_branch = e () => (d) { d = Add(a, a) }>
        [last] y = Mul(b, x) }"""
    for which in (True, False):
        check(optima, optima_run, text, toy(optima), inputs=[normal(3, 6), np.array(which)])
    assert [device for device, _ in partitions(optima)] == ["npu", "cpu", "npu"]


KNOWN_BRANCHES = """(float[n, 6] x) => (y, z, same) {
    size = Shape<end=1>(x)
    is_three = Equal(size, three)
    [outer] a, b, same = If(is_three) <
        then_branch = t () => (c, d, e) {
            [product] c = MatMul(x, w)
            is_not = Not(is_three)
            [inner] d = If(is_not) <then_branch = tt () => (f) { [never] f = Sin(c) },
                                    else_branch = te () => (f) { [nested] f = Relu(c) }>
            e = Identity(x) },
        else_branch = e () => (c, d, e) { [other] c = MatMul(x, w) d = Identity(c) e = Cos(x) }>
    [sum] y = Add(a, b)
    [next] z = If(is_three) <then_branch = u () => (c) { [square] c = Mul(b, b) },
                             else_branch = v () => (c) { c = Identity(b) }> }"""


@pytest.mark.parametrize(
    ("size", "taken"), [(3, ["product", "nested", "sum", "square"]), (2, ["other", "sum"])]
)
def test_a_known_branch_goes_to_the_npu(optima, optima_run, size, taken):
    options = [toy(optima), f"--dim=n={size}"]
    check(optima, optima_run, KNOWN_BRANCHES, *options, inputs=[normal(size, 6)], three=[3])
    on_npu = [sorted(nodes) for device, nodes in partitions(optima) if device == "npu"]
    assert on_npu == [sorted(taken)]


def test_a_known_branch_has_the_place_of_its_if(optima, optima_run):
    options = [toy(optima), "--dim=n=3", "--place=outer=cpu"]
    check(optima, optima_run, KNOWN_BRANCHES, *options, three=[3])
    devices = {node: device for device, nodes in partitions(optima) for node in nodes}
    assert devices == {"product": "cpu", "nested": "cpu", "sum": "npu", "square": "npu"}


@pytest.mark.parametrize(
    "seed", [0, 1, 2, *[pytest.param(seed, marks=pytest.mark.long) for seed in range(3, 90)]]
)
def test_random_graphs(optima, optima_run, seed):
    m = Model()
    m.seed(f"plug-in {seed}")
    [graphs.rearranging, graphs.sequential, graphs.convolutional][seed % 3](m)
    m.output(*[m.node("Relu", value) for value in m.outputs])
    check_model(optima, optima_run, m, toy(optima), "--check-bounds")


def test_free_dimensions_are_refused_with_advice(optima):
    message = compile_failure(optima, RELU.replace("3", "n"), toy(optima))
    assert 'accelerator "npu" takes no node of this model' in message
    assert 'node "only" (Relu): npu needs bound shapes\n  bind them with --dim' in message


def test_the_self_test_verify_and_tuning(optima, optima_run):
    check(optima, optima_run, CHAIN, toy(optima), "--self-test=seeded", "--tune=1")
    optima_run("model.optb", "--self-test")
    assert "agrees" in optima("verify", "model.onnx", toy(optima)).stdout
    message = optima.fails("verify", "model.onnx", faulty(optima, "wrong-value"))
    assert 'node "product" (MatMul) is the first that differs' in message


def test_a_descriptor_says_how_exact_its_device_is(optima, optima_run):
    save_text(optima, "(float[3, 6] x) => (y) { y = Mul(x, k) }", k=np.float32(50000))
    for tolerance, status in ((0, 1), (0.05, 0)):
        target = board(optima.folder, npu("faulty", device="wrong-value", tolerance=tolerance))
        optima("compile", "model.onnx", "-o", "model.optb", target, "--self-test=seeded")
        optima_run("model.optb", "--self-test", status=status)


def test_a_refused_layer_stays_on_the_cpu(optima, optima_run):
    check(optima, optima_run, CHAIN, faulty(optima, "no-mul"))
    assert reasons(optima)["square"] == "npu refuses it: that is too much"
    assert partitions(optima)[-1] == ("npu", ["last"])


def test_a_partition_that_is_too_large_is_cut(optima, optima_run):
    check(optima, optima_run, CHAIN.replace("Tanh", "Relu"), faulty(optima, "small"))
    assert partitions(optima) == [
        ("npu", ["product", "first"]),
        ("npu", ["middle", "square"]),
        ("npu", ["last"]),
    ]


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ("no-licence", "the licence has expired"),
        ("silent", "it gives no reason"),
        ("no-blob", "it reports success, but its file `blob` is missing"),
    ],
)
def test_a_toolchain_that_fails(optima, fault, cause):
    message = compile_failure(optima, RELU, faulty(optima, fault))
    assert f'accelerator "npu" (plug-in faulty), from node "only" on: {cause}' in message


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_stopping_a_stuck_toolchain_leaves_nothing(optima, tmp_path, monkeypatch, stop):
    scratch, kept = tmp_path / "scratch", tmp_path / "kept"
    scratch.mkdir()
    kept.mkdir()
    (kept / "file").touch()
    monkeypatch.setenv("TMPDIR", str(scratch))
    command = ["env", "--default-signal", optima.path, "compile", save_text(optima, RELU)]
    command += ["-o", "model.optb", faulty(optima, "stuck")]
    with subprocess.Popen(command, cwd=optima.folder, stderr=subprocess.PIPE, text=True) as process:
        try:
            folder = Path(process.stderr.readline().strip())
            assert folder.is_relative_to(scratch)
            (folder / "link").symlink_to(kept)
            for i in range(300):
                (folder / f"work/{i % 7}/{i:0200}").mkdir(parents=True)
        finally:
            process.send_signal(stop)
        assert process.wait(60) == -stop
    assert not [*scratch.iterdir(), *optima.folder.glob("*.optb")]
    assert (kept / "file").exists()


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        (
            "wrong-shape",
            "its output 0 is float32[7] in 28 bytes, but the model needs float32[3, 6]",
        ),
        (
            "wrong-type",
            "its output 0 is int32[3, 6] in 72 bytes, but the model needs float32[3, 6]",
        ),
        ("no-data", "its output 0 is float32[3, 6] in 0 bytes"),
        ("hot", "the device is too hot"),
        ("unplugged", "the device is unplugged"),
    ],
)
def test_a_driver_that_fails(optima, optima_run, fault, cause):
    optima("compile", save_text(optima, RELU), "-o", "model.optb", faulty(optima, fault))
    message = run_failure(optima_run, normal(3, 6))
    assert f'accelerator "npu" (plug-in faulty), partition 0: {cause}' in message


def test_a_plug_in_that_is_missing_broken_or_newer(optima, optima_run, monkeypatch):
    target = faulty(optima, "none")
    optima("compile", save_text(optima, RELU), "-o", "model.optb", target)
    (optima.folder / "faulty.so").write_text("no library")
    for variable, value, cause in [
        ("FAULTY_IS_NEWER", "1", "does not offer version 1 of the interface"),
        ("OPTIMA_BACKEND_PATH", optima.folder, "faulty.so: "),
        ("OPTIMA_BACKEND_PATH", ".", "this machine has no faulty."),
    ]:
        monkeypatch.setenv(variable, str(value))
        assert cause in run_failure(optima_run, normal(3, 6))
        assert cause in compile_failure(optima, RELU, target)


@pytest.mark.parametrize(
    "fields",
    [
        {"plugin": "../toy"},
        {"plugin": "/bin/sh"},
        {"device": "a b"},
        {"options": {"flags": "--output=x"}},
        {"options": {"run": "$(true)"}},
        {"command": "true"},
    ],
)
def test_a_descriptor_names_no_file_or_command(optima, fields):
    message = compile_failure(optima, RELU, board(optima.folder, npu("toy") | fields))
    assert "names no file or command" in message or 'unknown field "command"' in message


def test_the_example_builds_outside_the_tree_and_conforms(root, build, tmp_path, monkeypatch):
    monkeypatch.delenv("OPTIMA_BACKEND_PATH")
    monkeypatch.delenv("MAKEFLAGS", raising=False)
    prefix = f"PREFIX={tmp_path}/prefix"
    subprocess.run(
        ["make", "-s", f"BUILD={build.relative_to(root)}", prefix, "install"], cwd=root, check=True
    )
    example = shutil.copytree(root / "docs/plugin", tmp_path / "example")
    report = subprocess.check_output(
        ["make", "-s", prefix, "check", "install"], cwd=example, text=True
    )
    assert report.count(" passed") == 10
    assert "matrix-product     passed\n" in report
    assert "convolution        passed: it leaves to the CPU Conv, MaxPool\n" in report
    assert (tmp_path / "prefix/lib/optima/backends/toy.so").exists()


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ("wrong-shape", "while running: accelerator"),
        pytest.param("wrong-value", "the self-test fails: element 0", marks=pytest.mark.long),
        pytest.param("scribble", "the plug-in writes to an input", marks=pytest.mark.long),
        pytest.param("crash", "while running: the process crashes", marks=pytest.mark.long),
        pytest.param("no-blob", "while compiling: ", marks=pytest.mark.long),
    ],
)
def test_the_conformance_test_finds_a_fault(optima, fault, cause):
    result = optima("check-backend", faulty(optima, fault), status=1)
    first = result.stdout.splitlines()[0]
    assert first.startswith("one-node           FAILED: ") and cause in first
    assert "of 10 cases failed" in result.stderr
