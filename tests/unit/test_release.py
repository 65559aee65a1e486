"""A client written against the release's protos keeps working."""

import io
import subprocess
import sys
import tarfile
from pathlib import Path

import pytest
from google.protobuf.descriptor_pb2 import FileDescriptorSet

ROOT = Path(__file__).parents[2]
RELEASE = "abd9ea0"


@pytest.fixture(scope="module")
def release(tmp_path_factory):
    archive = subprocess.run(["git", "archive", RELEASE, "protos"], cwd=ROOT, capture_output=True)
    if archive.returncode:
        pytest.skip(f"needs a clone with commit {RELEASE}")
    folder = tmp_path_factory.mktemp("release")
    with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
        files.extractall(folder, filter="data")
    return folder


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


def test_protos_only_gain_fields(release, tmp_path):
    released = {*wire_api(release, tmp_path / "old")}
    assert len(released) > 200
    assert released - {*wire_api(ROOT, tmp_path / "new")} == set()
