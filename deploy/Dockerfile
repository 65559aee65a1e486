# One image for every service. From the repository's root:
#   docker build -f deploy/Dockerfile -t antiphon:0.1.0 .    with the models
#   ... --target runtime                                     without them, for a model volume
#   ... --build-arg GPU=1                                    with ONNX Runtime's CUDA build
ARG BASE=python:3.11-slim-bookworm

FROM ${BASE} AS packages
ENV PATH=/opt/venv/bin:$PATH PIP_NO_CACHE_DIR=1 PIP_DISABLE_PIP_VERSION_CHECK=1
WORKDIR /source
RUN python -m venv /opt/venv
# Only learning a pronunciation uses torch, so even the GPU image takes the Makefile's CPU build.
COPY Makefile .
RUN torch="$(sed -n 's/^TORCH := //p' Makefile)+cpu" \
    && index="$(sed -n 's/^TORCH_CPU_INDEX ?= //p' Makefile)" \
    && { pip install "$torch" 2>/dev/null || pip install "$torch" --index-url "$index"; }
COPY LICENSE README.md pyproject.toml ./
COPY src src
COPY services services
# Add kokoro for Kokoro's English, kokoro-zh and kokoro-ja. Its other languages need no extra.
ARG EXTRAS=train
RUN pip install ".[$EXTRAS]"
# The two builds install the same module, so one must go first.
ARG GPU=0
RUN if [ "$GPU" = 1 ]; then \
        version="$(python -c 'import onnxruntime; print(onnxruntime.__version__)')" \
        && pip uninstall --yes onnxruntime \
        && pip install "onnxruntime-gpu[cuda,cudnn]==$version"; \
    fi

FROM ${BASE} AS runtime
COPY --from=packages /opt/venv /opt/venv
# pip puts the CUDA libraries, if there are any, where the loader does not look.
RUN find /opt/venv -type d -path '*/nvidia/*' -name lib >/etc/ld.so.conf.d/nvidia.conf \
    && ldconfig \
    && useradd --uid 10001 --user-group --home-dir /tmp --no-create-home antiphon \
    && install -d -o 10001 -g 10001 /models /recordings
ENV PATH=/opt/venv/bin:$PATH
ENV ANTIPHON_CACHE_DIR=/models
# Piper voices are served from the hub's own cache, so that lies with the models.
ENV HF_HOME=/models/huggingface
USER 10001:10001
WORKDIR /tmp
ENTRYPOINT ["antiphon"]

FROM runtime AS with-models
# As for --llm. "none" leaves the embedded LLM out, for a mesh that has a remote one.
ARG LLM=
COPY deploy/antiphon.toml /etc/antiphon/antiphon.toml
# Once converted, a checkpoint is never read again. Shared blobs would outlive its folder.
RUN HF_HUB_DISABLE_SHARED_BLOBS=1 \
        antiphon models pull --config /etc/antiphon/antiphon.toml ${LLM:+--llm "$LLM"} \
    && find "$HF_HOME" -maxdepth 2 -name 'models--*' ! -name '*--piper-voices' -exec rm -r {} + \
    && rm -rf "$HF_HOME/xet"
ENV HF_HUB_OFFLINE=1
