"""The images by themselves."""

import json

import pytest
import yaml
from stack import PROJECT, ROOT, run, until

from antiphon.core.voice_settings import KokoroSettings
from antiphon.models.kokoro import kokoro_files

IMAGE = f"{PROJECT}:local"


def shell(image, command):
    return run("docker", "run", "--rm", "--entrypoint=sh", image, "-c", command)


def test_the_image_is_small_and_only_the_pronunciation_services_has_torch(stack):
    assert int(shell(IMAGE, "du -sm /opt/venv").split()[0]) < 750
    assert "torch" in shell(f"{IMAGE}-torch", "pip list").split()
    assert "torch" not in shell(IMAGE, "pip list").split()


def test_kokoro_speaks_english(stack):
    folder = kokoro_files(KokoroSettings()).tokenizer.parent
    options = f"--volume={folder}:/kokoro:ro", "--env=ANTIPHON_VOICE__KOKORO__FOLDER=/kokoro"
    say = "say", "Good morning.", "--engine=kokoro", "--output=said.wav", "--json"
    said = run("docker", "run", "--rm", "--network=none", *options, IMAGE, *say)
    assert json.loads(said.splitlines()[-1])["seconds"] > 0.5


def build_with_models(stack, llm):
    arguments = f"--build-arg=BASE={stack.base}", f"--build-arg=LLM={llm}"
    return run(
        "docker",
        "build",
        "--file=Dockerfile",
        *arguments,
        f"--tag={IMAGE}-models",
        "..",
        cwd=stack.folder,
    )


def test_a_pod_starts_offline_from_an_image_that_holds_another_model(stack):
    stack.configure(settings='asr.model = "openai/whisper-tiny"\nspeculation.model = "rules"')
    build_with_models(stack, "none")
    assert shell(f"{IMAGE}-models", "find /models/huggingface -type f -size +1M") == ""

    template = yaml.safe_load(
        (ROOT / "deploy/kubernetes/base/template/deployment.yaml").read_text()
    )
    (container,) = template["spec"]["template"]["spec"]["containers"]
    options = "--detach", "--network=none", "--read-only", "--tmpfs=/tmp"
    pod = run("docker", "run", *options, f"{IMAGE}-models", *container["args"], "asr").strip()
    try:
        until(lambda: run("docker", "exec", pod, "antiphon", "health"))
    finally:
        run("docker", "rm", "--force", pod)


def test_an_llm_that_pods_would_not_know_of_is_refused(stack):
    with pytest.raises(AssertionError, match=r"(?m)Name the LLM in deploy/antiphon\.toml\.$"):
        build_with_models(stack, "some/model")
