"""The instructions that integer layers become, and that every machine gives the same bits."""

import json
import re

import machines
import numpy as np
import pytest
from assembly import AARCH64, AVX2, innermost_loops, matching
from compiling import assert_agree, run_bundle, run_model
from quantized_graphs import Graph, built, integer_products, spelt_out
from test_quantized_tflite import block, convolutions, expansions
from test_quantized_tflite import built as built_tflite

VNNI = {"avx-vnni": ("x86-64-v3", "avxvnni"), "avx512-vnni": ("x86-64-v4", "avx512vnni")}


def target_flag(optima, name):
    if name not in VNNI:
        return f"--target={name}"
    base, feature = VNNI[name]
    descriptor = json.loads(optima("targets", base, "--json").stdout)
    descriptor["features"].append(feature)
    (optima.folder / "vnni.json").write_text(json.dumps(descriptor))
    return "--target=vnni.json"


def models(folder):
    """Saves each in turn, and gives its name and its inputs."""
    for g in map(built, [integer_products, spelt_out]):
        yield g.save(folder), list(g.feed.values())
    for model in map(built_tflite, [convolutions, block, expansions]):
        (folder / "model.tflite").write_bytes(model.pack())
        yield "model.tflite", model.feed


@pytest.mark.parametrize(
    ("target", "dialect", "instruction"),
    [
        ("x86-64-v3", AVX2, r"vpmaddwd\s.*ymm"),
        ("x86-64-v4", AVX2, r"vpmaddwd\s.*zmm"),
        ("avx-vnni", AVX2, r"(\{vex\}\s+)?vpdpbusd\s.*ymm"),
        ("avx512-vnni", AVX2, r"vpdpbusd\s.*zmm"),
        ("raspberry-pi-4", AARCH64, r"smlal\s.*\.h\["),
        ("raspberry-pi-5", AARCH64, r"sdot\s.*\.4b\["),
    ],
    ids=lambda value: value if isinstance(value, str) and "\\" not in value else "",
)
@pytest.mark.parametrize("zero", [0, 3])
def test_the_inner_loop(optima, tmp_path, target, dialect, instruction, zero):
    g = Graph()
    a = g.input(g.integers(np.uint8, 480, 256))
    g.output(
        g("MatMulInteger", a, g.integers(np.int8, 256, 192), np.uint8(zero), np.zeros(192, np.int8))
    )
    optima("compile", g.save(tmp_path), "--emit=asm", "-o", "a.s", target_flag(optima, target))
    loops = innermost_loops((tmp_path / "a.s").read_text(), dialect)
    loop = max(loops, key=lambda lines: len(matching(lines, instruction)))
    assert len(matching(loop, instruction)) >= max(12, len(loop) / 3.5), "\n".join(loop)
    assert not matching(loop, f"{dialect.spill}|{dialect.slow}"), "\n".join(loop)


@pytest.mark.parametrize(("target", "instruction"), [("x86-64-v3", "vpshufb"), ("aarch64", "tbx")])
def test_a_table_is_read_by_shuffles(optima, tmp_path, target, instruction):
    (tmp_path / "model.tflite").write_bytes(built_tflite(block).pack())
    optima("compile", "model.tflite", "--emit=asm", "-o", "a.s", f"--target={target}")
    assert len(re.findall(rf"\b{instruction}\b", (tmp_path / "a.s").read_text())) >= 4


@pytest.mark.parametrize("target", ["raspberry-pi-5", "raspberry-pi-4", "armv7"])
def test_arm_gives_the_bits_of_this_machine(optima, optima_run, emulated, tmp_path, target):
    for model, inputs in models(tmp_path):
        expected = run_model(optima, optima_run, model, inputs)
        optima("compile", model, "-o", "model.optb", "--target", target)
        assert_agree(run_bundle(emulated(target), inputs), expected)


@pytest.mark.parametrize(
    ("name", "compiler"),
    [("avx-vnni", "clang"), pytest.param("avx512-vnni", "gcc", marks=pytest.mark.long)],
)
def test_vnni_gives_the_same_bits(optima, optima_run, tmp_path, name, compiler):
    """Without that feature, the kernels run as C, which takes the intrinsics' portable bodies."""
    present = VNNI[name][1] in json.loads(optima_run("--describe").stdout)["features"]
    for model, inputs in models(tmp_path):
        expected = run_model(optima, optima_run, model, inputs)
        command = optima("compile", model, "-o", "model.optb", target_flag(optima, name)).args
        if present:
            assert_agree(run_bundle(optima_run, inputs), expected)
            continue
        machine = machines.CMachine(compiler, tmp_path / f"c{len(list(tmp_path.glob('c*')))}")
        machine.scratch.mkdir()
        machine.emit(command, tmp_path)
        files = [f"--input=input{position}.npy" for position in range(len(inputs))]
        assert not machine.run(["model.optb", *files, "--output-dir=vnni"], tmp_path).returncode
        assert_agree([np.load(tmp_path / f"vnni/{i}.npy") for i in range(len(expected))], expected)
