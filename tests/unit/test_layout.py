import ast
import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]
SOURCES = [*ROOT.glob("src/**/*.py"), *ROOT.glob("services/**/*.py")]


def imports(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield "." * node.level + (node.module or "")


def loaded_by(statement):
    code = f"{statement}; import sys; print(*sys.modules)"
    return set(subprocess.check_output([sys.executable, "-c", code], text=True).split())


def test_one_module_holds_the_gpl_imports():
    users = {f.name for f in SOURCES for name in imports(f) if name.split(".")[0] == "piper"}
    assert users == {"espeak.py"}


def test_nothing_uses_wait_for_which_can_swallow_a_cancellation_in_python_3_11():
    assert [path.name for path in SOURCES if "asyncio.wait_for" in path.read_text()] == []


def test_the_sdk_loads_no_ml_library():
    heavy = {"torch", "onnxruntime", "onnx", "piper", "tokenizers", "huggingface_hub"}
    assert not heavy & loaded_by("import antiphon")


def test_onnx_runtime_keeps_no_reports_for_its_maker(tmp_path):
    """With them on, it stores a device id and a queue of events under the home folder."""
    plain = {"HOME": str(tmp_path), "PATH": os.environ["PATH"]}
    code = "import antiphon.models.onnx_runtime"
    subprocess.run([sys.executable, "-c", code], env=plain, check=True)
    assert [path for path in tmp_path.rglob("*") if path.is_file()] == []


def test_serving_needs_no_torch():
    names = [path.parent.name for path in ROOT.glob("services/*/__main__.py")]
    statement = "; ".join(f"import antiphon.services.{name}.__main__" for name in names)
    assert "torch" not in loaded_by(statement + "; import antiphon.models.llama")


def test_the_stubs_match_the_protos(tmp_path):
    outputs = [f"--{kind}_out={tmp_path}" for kind in ("python", "pyi", "grpc_python")]
    protos = sorted(ROOT.glob("protos/antiphon/v1/*.proto"))
    command = [sys.executable, "-m", "grpc_tools.protoc", f"-I{ROOT / 'protos'}", *outputs, *protos]
    subprocess.run(command, check=True)
    for fresh in tmp_path.glob("antiphon/v1/*"):
        assert fresh.read_text() == (ROOT / "src/antiphon/v1" / fresh.name).read_text(), fresh.name
