import os
import subprocess
import warnings

import pytest
from stack import BASE, PROJECT, Stack, images, run


@pytest.fixture(scope="session")
def stack(tmp_path_factory):
    """Its images are built. Each module starts it with settings of its own."""
    stack = Stack(tmp_path_factory.mktemp("checkout"))
    earlier = images()
    if subprocess.run(["docker", "pull", BASE], capture_output=True).returncode:
        warnings.warn("No registry answers, so these tests ran on stand-in images.", stacklevel=1)
        stack.use_stand_ins()
    stack.configure("compose.replicas.yaml")
    ours = PROJECT, BASE, *stack.compose("config", "--images").split()
    try:
        stack.compose("build")
        yield stack
    finally:
        if not os.environ.get("PODMAN_FOLDER"):
            stack.compose("down", "--volumes")
            for image in images() - earlier:
                if any(name in image for name in ours):
                    run("docker", "rmi", image)
