"""--tune and its records. Candidates that differ a hundredfold make the winner sure."""

import json
import os
import re
import signal
import subprocess
import time

import numpy as np
import pytest
from compiling import assert_agree, run_bundle
from networks import chain, save_graph, save_ops
from texts import normal, save_text

# Each trip changes the value in a way that the compiler cannot skip, and by nothing that counts.
WASTEFUL = """layer Waste(x) = {{
  tune trips in {trips}
  map(x, v => {{
    require trips != 3 || v > 9, "three trips are unlucky"
    fold(trips, v, (k, so_far) => so_far + v * (if trips == 2 then 0.1 else 1e-12))
  }})
}}"""


def wasteful(optima, trips, shape=(64, 256), before=()):
    """The arguments that compile it. With 2 trips it is wrong, and with 3 its run fails."""
    model = save_graph(optima, chain([*shape], *before, "Waste"))
    return ["compile", model, save_ops(optima, WASTEFUL.format(trips=trips))]


def chosen_trips(optima, arguments, *options):
    sites = json.loads(optima(*arguments, *options, "--emit=choices", "-o", "-").stdout)
    [choice] = [c for s in sites.values() for n, c in s["choices"].items() if "own.trips" in n]
    return int(choice["values"][choice["taken"]])


def test_it_finds_the_fastest_that_is_right(optima, optima_run):
    arguments = wasteful(optima, [900, 2, 3, 4])
    result = optima(*arguments, "--tune=120", "--tuning=records.json", "-o", "model.optb")
    assert chosen_trips(optima, arguments, "--tuning=records.json") == 4, result.stderr
    assert re.search(r"drops .*own.trips.\w+=1 .*self-test fails: element", result.stderr)
    assert re.search(r"drops .*own.trips.\w+=2 .*three trips are unlucky", result.stderr)
    assert re.search(r"note: tuning tried \d+ variants and kept 1; from ", result.stderr)
    x = normal(64, 256)
    assert_agree(run_bundle(optima_run, [x]), [x])
    optima(*arguments, "--tuning=records.json", "-o", "again.optb")
    assert (optima.folder / "again.optb").read_bytes() == (
        optima.folder / "model.optb"
    ).read_bytes()


@pytest.mark.parametrize("bad", [900, 2], ids=["slow", "wrong"])
def test_a_bad_record_is_taken_back(optima, bad):
    arguments = wasteful(optima, [4, bad])
    sites = json.loads(optima(*arguments, "--emit=choices", "-o", "-").stdout)
    [(key, site)] = sites.items()
    [name] = [name for name in site["choices"] if "own.trips" in name]
    stranger = {"choices": {"a.b.c": 1}, "from": "a later release"}
    records = {"optima_tuning": 1, "records": {key: {"choices": {name: 1}}, "other": stranger}}
    (optima.folder / "records.json").write_text(json.dumps(records))
    assert chosen_trips(optima, arguments, "--tuning=records.json") == bad
    optima(*arguments, "--tune=60", "--tuning=records.json", "-o", "model.optb")
    assert chosen_trips(optima, arguments, "--tuning=records.json") == 4
    assert json.loads((optima.folder / "records.json").read_text())["records"]["other"] == stranger


def test_records_serve_other_models_but_not_other_shapes_targets_or_source(optima):
    def keys(arguments, *options):
        return set(json.loads(optima(*arguments, *options, "--emit=choices", "-o", "-").stdout))

    first = keys(wasteful(optima, [900, 4]))
    text = "(float[64, 256] a, float[5, 99] b) => (c, d) { d = Softmax(b) c = local.Waste(a) }"
    assert first <= keys(["compile", save_text(optima, text), "--ops=ops.opto"])
    assert not first & keys(wasteful(optima, [900, 4]), "--target=aarch64")
    assert not first & keys(wasteful(optima, [900, 4], shape=(64, 255)))
    assert not first & keys(wasteful(optima, [900, 5]))


def test_ctrl_c_keeps_what_has_been_found(optima):
    arguments = wasteful(optima, [900, *range(4, 400)])
    command = [
        optima.path,
        *arguments,
        "--tune=3000",
        "--tuning=r.json",
        "--progress",
        "-o",
        "m.optb",
    ]
    with subprocess.Popen(command, cwd=optima.folder, stderr=subprocess.PIPE, text=True) as process:
        for line in process.stderr:
            if re.search(r"tuning: \d+ variants, [5-9]\d\.\d% less time", line):
                process.send_signal(signal.SIGINT)
                break
        assert "and kept 1" in process.communicate(timeout=120)[1]
    assert process.returncode == 0
    assert (optima.folder / "m.optb").exists()
    assert chosen_trips(optima, arguments, "--tuning=r.json") < 400


def test_it_stops_long_before_the_search_is_complete(optima):
    start = time.monotonic()
    result = optima(*wasteful(optima, [*range(4, 3000)]), "--tune=2", "-o", "model.optb")
    assert time.monotonic() - start < 100, "a complete search takes ten minutes"
    assert "note: " in result.stderr


def test_with_no_time_it_compiles_the_defaults_and_keeps_the_records(optima):
    arguments = [*wasteful(optima, [900, 4]), "--tuning=records.json"]
    optima(*arguments, "--tune=60", "-o", "model.optb")
    assert "nothing was tuned" in optima(*arguments, "--tune=0.001", "-o", "model.optb").stderr
    assert chosen_trips(optima, arguments, "--tune=0.001") == 900
    assert chosen_trips(optima, arguments) == 4


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGINT])
def test_stopping_it_leaves_nothing_behind(optima, tmp_path, stop):
    (tmp_path / "scratch").mkdir()
    command = [optima.path, *wasteful(optima, [*range(4, 400)]), "--tune=3000", "--progress"]
    options = {"cwd": tmp_path, "env": os.environ | {"TMPDIR": str(tmp_path / "scratch")}}
    with subprocess.Popen([*command, "-o", "m.optb"], stderr=subprocess.PIPE, **options) as process:
        assert b"tuning" in process.stderr.readline()
        while process.poll() is None:
            process.send_signal(stop)
            time.sleep(0.001)
        assert process.returncode == -stop
    assert not [*tmp_path.glob("scratch/*"), *tmp_path.glob("*.optb")]


def test_an_output_that_cannot_be_checked_is_named(optima):
    text = """(float[64, 256] x) => (y, steps) {
        y = Sigmoid(x) s = Mul(x, large) steps = Cast<to=6>(s) }"""
    model = save_text(optima, text, large=np.float32(1e6))
    notes = optima("compile", model, "--tune=1", "-o", "model.optb").stderr
    assert 'in tuning, the self-test does not compare output "steps"' in notes


def test_timings_that_do_not_fit_are_refused(optima, tmp_path):
    (tmp_path / "trial-1.json").write_text('{"result": {"timings": [{"threads": 1, "whole": 5}]}}')
    options = ["--tune=5", "--trials=.", "-o", "model.optb"]
    message = optima(*wasteful(optima, [9, 4]), *options, status=1).stderr
    assert "the timings are not those of the trial" in message


def test_tune_dim_shapes_the_code_and_the_trials(optima, optima_run):
    text = "(float[n, 3, 64] x) => (y) { s = Reshape(x, shape) y = MatMul(s, w) }"
    model = save_text(optima, text, w=normal(64, 48), shape=np.int64([7, -1, 64]))
    message = optima.fails("compile", model, "--tune=5", "-o", "model.optb")
    assert "no candidate's output could be checked" in message
    assert "--tune-dim" in message
    optima("compile", model, "--tune=2", "--tune-dim=n=14", "-o", "model.optb")
    x = normal(21, 3, 64)
    assert_agree(run_bundle(optima_run, [x]), [x.reshape(7, -1, 64) @ normal(64, 48)])
    stages = [
        optima("compile", model, f"--tune-dim=n={n}", "--emit=kernels", "-o", "-").stdout
        for n in (0, 7000)
    ]
    assert stages[0] != stages[1]


@pytest.mark.parametrize(
    ("options", "records", "message"),
    [
        (["--tuning=absent.json"], None, "absent.json: there is no such file of records"),
        (["--tune=1", "--tuning=no/r.json"], None, "no/r.json: cannot write"),
        (["--tune=1", "--tuning=model.optb"], None, "would overwrite the tuning records"),
        (["--tune=1", "--tuning=graph.json"], None, "graph.json: this is not a file of tuning"),
        (["--tune=1"], "{", "r.json: line 1"),
        (["--tune=1"], '{"optima_tuning": 2, "records": {}}', "format 2, and this release reads 1"),
        ([], '{"optima_tuning": 1, "records": {"k": 1}}', 'record "k" has no "choices"'),
        (
            [],
            '{"optima_tuning": 1, "records": {"k": {"choices": {"c": -1}}}}',
            "must be a position",
        ),
        (["--tune=1", "--target=armv7"], None, 'cannot tune for "armv7" here'),
        (["--tune-dim=m=3"], None, 'no free dimension is called "m"'),
        (["--tune-dim=n=many"], None, '"n" must be from 0 to 2147483647, not many'),
    ],
)
def test_mistakes(optima, options, records, message):
    arguments = wasteful(optima, [9, 4], shape=("n", 8))
    if records:
        (optima.folder / "r.json").write_text(records)
        options = [*options, "--tuning=r.json"]
    assert message in optima.fails(*arguments, *options, "-o", "model.optb")
    assert not records or (optima.folder / "r.json").read_text() == records
