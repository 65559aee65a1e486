PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/pip install --quiet --disable-pip-version-check
# uv is minutes quicker, but does not read pip's settings, so pip takes over if uv fails.
INSTALL = $(BIN)/uv pip install --quiet --python $(BIN)/python --editable $(1) || $(PIP) --editable $(1)
# tests/conftest.py groups the tests, and puts the longest groups first.
PYTEST := $(BIN)/pytest --numprocesses 2 --dist loadgroup --no-loadscope-reorder
# PyPI's torch is a CUDA build of several GB on Linux, so a machine with no GPU takes the CPU one.
TORCH := torch==2.13.0
TORCH_CPU_INDEX ?= https://download.pytorch.org/whl/cpu

# The tests start hundreds of processes, and with no bytecode each compiles all that it imports.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: setup serving demo test test-slow pytest test-containers test-llama-cpp test-realtime-clients \
	test-programs lint protos

# Everything: serving, and also torch and what training, the benchmarks and the tests need.
setup: serving .venv/installed-dev

serving: .venv/installed
	@scripts/system-package redis-server redis-server redis || true
	$(BIN)/antiphon models pull

demo: serving
	$(BIN)/antiphon demo -o answer.wav

test:
	@$(MAKE) --no-print-directory --jobs 2 .venv/installed-dev test-programs
	@$(MAKE) --no-print-directory --jobs 2 lint pytest

pytest: .venv/installed-dev
	$(PYTEST) -m "not slow"

# Training, soaks, installs, deployments, killed services, examples, and meshes of a test's own.
# Some are skipped without Debian's coturn and kamailio-tls-modules. Those are left to you to
# install, since their packages start a server on every interface. .ci/run installs them.
test-slow:
	@$(MAKE) --no-print-directory --jobs 2 .venv/installed-dev test-programs
	$(PYTEST) -m slow

# Builds the images and runs deploy/compose.yaml. docs/deploy.md says what it needs.
test-containers: .venv/installed-dev
	@scripts/system-package baresip baresip-core
	scripts/with-docker $(BIN)/python -m pytest tests/containers --verbose --durations 10 --timeout 1800

test-llama-cpp: .venv/installed-dev
	test -x .tools/llama/bin/llama-server || micromamba create --quiet --yes --override-channels \
		--channel conda-forge --prefix "$(CURDIR)/.tools/llama" 'llama.cpp=*=cpu*'
	$(PIP) gguf
	LLAMA_SERVER=.tools/llama/bin/llama-server $(BIN)/pytest tests/llama_cpp

# Pipecat and LiveKit each pin their own dependencies. OpenAI's browser client needs npm.
test-realtime-clients: .venv/installed-dev
	@scripts/system-package chromium chromium
	npm install --silent --ignore-scripts --prefix .tools/browser @openai/agents-realtime@0.20.0
	$(BIN)/uv venv --quiet --allow-existing .tools/pipecat
	$(BIN)/uv pip install --quiet --python .tools/pipecat/bin/python 'pipecat-ai[openai]==1.15.0'
	$(BIN)/uv venv --quiet --allow-existing .tools/livekit
	$(BIN)/uv pip install --quiet --python .tools/livekit/bin/python 'livekit-agents[openai]==1.8.9'
	PIPECAT_PYTHON=.tools/pipecat/bin/python LIVEKIT_PYTHON=.tools/livekit/bin/python \
		BROWSER_NODE_MODULES=.tools/browser/node_modules \
		$(BIN)/pytest tests/integration/test_realtime.py -k test_a_client

# Without Chromium, baresip, PostgreSQL or micromamba, the tests that need them are skipped.
test-programs:
	@scripts/system-package redis-server redis-server redis
	@scripts/system-package chromium chromium || true
	@scripts/system-package baresip baresip-core || true
	@scripts/system-package pg_ctlcluster postgresql || true
	@scripts/deploy-tools || true

lint: .venv/installed-dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/lint-imports --no-cache --no-logo
	$(BIN)/mypy

protos: .venv/installed-dev
	$(BIN)/python -m grpc_tools.protoc -Iprotos --python_out=src --pyi_out=src \
		--grpc_python_out=src protos/antiphon/v1/*.proto

.venv/installed: pyproject.toml
	@echo "Set-up downloads about 200 MB of packages and 1.4 GB of models, and uses 2.9 GB of disk."
	@$(PYTHON) -c 'import sys; sys.version_info < (3, 11) and sys.exit("Antiphon needs Python 3.11 or later: make PYTHON=python3.11")'
	test -x $(BIN)/pip || $(PYTHON) -m venv --clear .venv
	$(PIP) uv
	$(call INSTALL,.)
	@touch $@

.venv/installed-dev: .venv/installed
	@echo "The development tools download about 400 MB more, and the tests 400 MB of models."
	@if [ "$$(uname)" != Linux ] || nvidia-smi >/dev/null 2>&1; then $(PIP) '$(TORCH)'; \
	else $(PIP) '$(TORCH)+cpu' 2>/dev/null || $(PIP) '$(TORCH)+cpu' --index-url $(TORCH_CPU_INDEX); fi
	$(call INSTALL,'.[dev]')
	@# It asks for a build of webrtcvad that today's setuptools cannot import.
	$(PIP) --no-deps resemblyzer==0.1.4
	@touch $@
