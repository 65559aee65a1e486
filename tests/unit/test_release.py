"""A program written against the release keeps working."""

import io
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

import griffe
import pytest
from google.protobuf.descriptor_pb2 import FileDescriptorSet

ROOT = Path(__file__).parents[2]
RELEASE = "2766e50"


@pytest.fixture(scope="module")
def release(tmp_path_factory):
    paths = ":(glob)src/**/*.py", ":(glob)services/**/*.py", "protos"
    archive = subprocess.run(["git", "archive", RELEASE, *paths], cwd=ROOT, capture_output=True)
    if archive.returncode:
        pytest.skip(f"needs a clone with commit {RELEASE}")
    folder = tmp_path_factory.mktemp("release")
    with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
        files.extractall(folder, filter="data")
    return folder


def python_api(tree, folder):
    """Laid out as it is installed."""
    for source, target in (("src/antiphon", "antiphon"), ("services", "antiphon/services")):
        for path in (tree / source).rglob("*.py"):
            copy = folder / target / path.relative_to(tree / source)
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(path, copy)
    return griffe.load("antiphon", search_paths=[folder], allow_inspection=False)


def wire_api(tree, output):
    protos = tree.glob("protos/antiphon/v1/*.proto")
    command = sys.executable, "-m", "grpc_tools.protoc", f"-I{tree / 'protos'}", f"-o{output}"
    subprocess.run([*command, *protos], check=True)
    for file in FileDescriptorSet.FromString(output.read_bytes()).file:
        for kind in file.message_type:
            for f in kind.field:
                yield file.name, kind.name, f.name, f.number, f.type, f.type_name, f.label
        for enum in (*file.enum_type, *(e for kind in file.message_type for e in kind.enum_type)):
            yield from ((enum.name, value.name, value.number) for value in enum.value)
        for service in file.service:
            yield from ((service.name, m.name, m.input_type, m.output_type) for m in service.method)


def breaks(old, new):
    def has_only_moved(base, subclass):
        """griffe compares base classes by their paths, and does not follow a re-export."""
        path = base.canonical_path.removeprefix("antiphon.")
        return new[path].canonical_path in [parent.canonical_path for parent in subclass.mro()]

    def matters(found):
        if found.kind is griffe.BreakageKind.CLASS_REMOVED_BASE:
            return not all(has_only_moved(base, found.obj) for base in found.old_value)
        return found.kind is not griffe.BreakageKind.ATTRIBUTE_CHANGED_VALUE  # no signature's part

    found = filter(matters, griffe.find_breaking_changes(old, new))
    return [f"{breakage.obj.path}: {breakage.kind.value}" for breakage in found]


def test_every_released_name_keeps_its_path_and_signature(release, tmp_path):
    old, new = python_api(release, tmp_path / "old"), python_api(ROOT, tmp_path / "new")
    assert breaks(old, new) == []
    del new["rpc"].members["Outbox"]
    assert breaks(old, new) == ["antiphon.rpc.Outbox: Public object was removed"]


def test_protos_only_gain_fields(release, tmp_path):
    released = {*wire_api(release, tmp_path / "old")}
    assert len(released) > 200
    assert released - {*wire_api(ROOT, tmp_path / "new")} == set()
