"""What `make install`, `make deb` and `make dist` give to users, away from the checkout."""

import re
import shutil
import subprocess
import sys
from importlib import metadata

import onnx
import pytest
from onnx import parser

import optima

PROGRAMS = [
    "optima",
    *(f"optima-{name}" for name in ("run", "agent", "server", "worker", "client")),
]
MODEL = """<ir_version: 10, opset_import: ["": 21]>
main (float[1, 3, 224, 224] image) => (y) { e = Exp(image) y = GlobalMaxPool(e) }"""
COMPILE_AND_RUN = """import numpy, optima
image = numpy.zeros((1, 3, 224, 224), "f")
print(optima.load(optima.compile("model.onnx")).run({"image": image})["y"].sum())"""


def example(root, page, language):
    return re.search(rf"```{language}\n(.*?)```", (root / f"docs/{page}.md").read_text(), re.S)[1]


@pytest.fixture(scope="module")
def prefix(root, build, tmp_path_factory):
    """It is used where DESTDIR has put it, so it must not depend on PREFIX."""
    staged = tmp_path_factory.mktemp("staged")
    command = [
        "make",
        "-s",
        f"BUILD={build.relative_to(root)}",
        "PREFIX=/opt/o",
        f"DESTDIR={staged}",
    ]
    subprocess.run([*command, "install"], cwd=root, check=True, stdout=subprocess.DEVNULL)
    return staged / "opt/o"


@pytest.fixture(autouse=True)
def model(tmp_path):
    onnx.save(parser.parse_model(MODEL), tmp_path / "model.onnx")


@pytest.fixture
def sources(root, prefix, sh, tmp_path):
    (tmp_path / "main.c").write_text(example(root, "runtime", "c"))
    (tmp_path / "main.cpp").write_text(example(root, "runtime", "cpp"))
    (tmp_path / "graph.c").write_text(example(root, "graph-api", "c"))
    sh(f"{prefix}/bin/optima compile model.onnx -o model.optb")


ANSWERS = "3 scores, the first 1\n1\n1\n1\n-10 -12\n"


def test_pkg_config(prefix, sources, sh):
    script = """cc main.c $(pkg-config --cflags --libs optima) -o c
        c++ -std=c++17 main.cpp $(pkg-config --cflags --libs optima) -o cpp
        cc graph.c $(pkg-config --cflags --libs optima-graph) -o graph
        ./c; ./cpp; ./graph"""
    paths = {"PKG_CONFIG_PATH": prefix / "lib/pkgconfig", "LD_LIBRARY_PATH": prefix / "lib"}
    assert sh(script, **paths) == ANSWERS


def test_cmake(root, prefix, sources, sh, tmp_path):
    more = """add_executable(cpp main.cpp)
        target_compile_features(cpp PRIVATE cxx_std_17)
        target_link_libraries(cpp PRIVATE Optima::static)
        add_executable(graph graph.c)
        target_link_libraries(graph PRIVATE Optima::graph)"""
    (tmp_path / "CMakeLists.txt").write_text(example(root, "install", "cmake") + more)
    sh(f"cmake -B b -DCMAKE_PREFIX_PATH={prefix} && cmake --build b")
    assert sh("b/classify; b/cpp; b/graph") == ANSWERS


def test_python_finds_its_library_and_its_compiler(prefix, sh):
    (packages,) = prefix.glob("lib/python3*/site-packages")
    assert sh(f"{sys.executable} -c '{COMPILE_AND_RUN}'", PYTHONPATH=packages) == "3.0\n"


def test_torch_can_find_the_back_end(prefix):
    (packages,) = prefix.glob("lib/python3*/site-packages")
    (found,) = metadata.distributions(name="optima-inference", path=[str(packages)])
    assert found.version == optima.__version__
    assert [(entry.group, entry.name, entry.value) for entry in found.entry_points] == [
        ("torch_dynamo_backends", "optima", "optima.torch:backend")
    ]


@pytest.mark.parametrize("program", PROGRAMS)
def test_a_manual_page_has_every_option(prefix, sh, program):
    page = sh(f"groff -man -ww -Tascii -P-cbou -rLL=300n {prefix}/share/man/man1/{program}.1 2>&1")
    assert "warning" not in page and f"{program} - " in page
    helped = sh(f"{prefix}/bin/{program} --help")
    assert set(re.findall(r"--[\w-]+", helped)) <= set(re.findall(r"--[\w-]+", page))


@pytest.mark.parametrize(
    ("line", "offered"),
    [
        ("optima c", "check-backend compile"),
        ("optima compile --tune", "--tune --tune-dim"),
        ("optima compile mod", ""),
        ("optima-server --jo", "--jobs --job-memory --job-seconds"),
        ("optima-client release --pe", "--percent"),
        ("optima-run model.optb --be", "--bench"),
    ],
)
def test_completion(prefix, sh, line, offered):
    program = line.split()[0]
    script = f""". {prefix}/share/bash-completion/completions/{program}
        COMP_WORDS=({line}) COMP_CWORD={line.count(" ")}
        $(complete -p {program} | sed 's/.*-F \\([^ ]*\\).*/\\1/'); echo "${{COMPREPLY[*]}}" """
    assert sh(script).strip() == offered


@pytest.mark.long
@pytest.mark.usefixtures("packaging")
@pytest.mark.parametrize("cross", ["", "aarch64-linux-gnu"])
def test_a_device_installs_no_llvm(root, build, sh, cross):
    if not shutil.which("dpkg-deb"):
        pytest.skip("this system has no dpkg")
    sh(f"make -C {root} BUILD={build.relative_to(root)} CROSS={cross} deb")
    fields = {
        file.name.split("_")[0]: sh(f"dpkg-deb --field {file} Architecture Depends")
        for file in (build / cross / "deb").glob("*.deb")
    }
    for name in ("optima-runtime", "optima-agent"):
        assert "llvm" not in fields[name] and "compiler" not in fields[name]
        assert not cross or "Architecture: arm64" in fields[name]
    assert re.search(r"Depends: libc6 \S+ \S+\n", fields["optima-runtime"])
    assert len(fields) == 2 if cross else re.search(r"libllvm.*lld", fields["optima-compiler"])


@pytest.mark.long
@pytest.mark.usefixtures("packaging")
@pytest.mark.parametrize("source", ["wheel", "sdist", "git"])
def test_pip(root, build, sh, source):
    """Each goes into a new environment; the last two compile Optima anew."""
    if source != "git":
        sh(f"make -C {root} BUILD={build.relative_to(root)} dist")
    package = {
        "wheel": f"{build}/dist/optima_inference-*.whl",
        "sdist": f"{build}/dist/optima_inference-*.tar.gz",
        "git": f"git+file://{root}",
    }[source]
    sh(
        f"{sys.executable} -m venv env && env/bin/pip install -q --no-cache-dir {package}",
        CFLAGS="-O0",
    )
    assert sh(f"env/bin/python -c '{COMPILE_AND_RUN}'") == "3.0\n"
    assert sh("env/bin/optima compile model.onnx -o m.optb && env/bin/optima-run m.optb --bench 0")
