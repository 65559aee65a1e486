# The image of every service. From the repository's root:
#   docker build -f deploy/Dockerfile -t antiphon:0.1.0 .    with the models
#   ... --build-arg EXTRAS=train                             with torch, for pronunciation
#   ... --target runtime                                     without models, for a model volume
#   ... --build-arg GPU=1                                    with ONNX Runtime's CUDA build
ARG BASE=python:3.11-slim-bookworm

FROM ${BASE} AS base
# Piper voices are served from the hub's own cache, so that lies with the models.
ENV PATH=/opt/venv/bin:$PATH VIRTUAL_ENV=/opt/venv PIP_NO_CACHE_DIR=1 UV_NO_CACHE=1 \
    ANTIPHON_CACHE_DIR=/models HF_HOME=/models/huggingface
RUN python -m venv /opt/venv \
    && useradd --uid 10001 --user-group --home-dir /tmp --no-create-home antiphon \
    && install -d -o 10001 -g 10001 /models /recordings /data

FROM base AS program
WORKDIR /source
COPY LICENSE README.md pyproject.toml ./
COPY src src
COPY services services
RUN pip install --no-deps --prefix /program .

FROM base AS runtime
WORKDIR /tmp
COPY pyproject.toml /opt/
# What goes is never read: tests, ONNX Runtime's C library, wordfreq's long lists, and Piper's
# models of Hebrew and Arabic vowels.
RUN pip install uv \
    && uv pip install --compile-bytecode -r /opt/pyproject.toml --extra kokoro,postgres,supertonic \
    && pip uninstall --yes uv \
    && cd /opt/venv/lib/python*/site-packages \
    && rm -rf numpy/*/tests onnx/backend/test onnxruntime/capi/libonnxruntime.so* \
        wordfreq/data/large_* wordfreq/data/jieba_* piper/hebrew/*.onnx piper/tashkeel/*.onnx

# Any of train, kokoro-zh and kokoro-ja, with commas between them. Only learning a pronunciation
# uses torch, so it is always the CPU build: from your own index, or else from PyTorch's.
ARG EXTRAS=
RUN if [ "$EXTRAS" ]; then \
        pip install uv \
        && echo torch==2.13.0+cpu >torch.txt \
        && install="uv pip install --compile-bytecode -r /opt/pyproject.toml -c torch.txt --extra $EXTRAS" \
        && { $install 2>/dev/null || $install --torch-backend cpu; } \
        && pip uninstall --yes uv \
        && rm -rf torch.txt /opt/venv/lib/python*/site-packages/torch/test; \
    fi

# The two builds install the same module, so one must go first. The loader must be told of CUDA.
ARG GPU=0
RUN if [ "$GPU" = 1 ]; then \
        version="$(python -c 'import onnxruntime; print(onnxruntime.__version__)')" \
        && pip uninstall --yes onnxruntime \
        && pip install "onnxruntime-gpu[cuda,cudnn]==$version" \
        && find /opt/venv -type d -path '*/nvidia/*' -name lib >/etc/ld.so.conf.d/nvidia.conf \
        && ldconfig; \
    fi

COPY --from=program /program /opt/venv
COPY deploy/antiphon.toml /etc/antiphon/antiphon.toml
USER 10001:10001
ENTRYPOINT ["antiphon"]

FROM runtime AS with-models
# "none" leaves the embedded LLM out, for a mesh that has a remote one.
ARG LLM=
RUN [ "${LLM:-none}" = none ] || { echo "Name the LLM in deploy/antiphon.toml." >&2; exit 1; }
# Once converted, a checkpoint is never read again. Shared blobs would outlive its folder.
RUN --mount=type=secret,id=HF_TOKEN,mode=0444 \
    HF_TOKEN_PATH=/run/secrets/HF_TOKEN HF_HUB_DISABLE_SHARED_BLOBS=1 \
        antiphon models pull --config /etc/antiphon/antiphon.toml ${LLM:+--llm "$LLM"} \
    && find "$HF_HOME" -maxdepth 2 -name 'models--*' ! -name '*--piper-voices' -exec rm -r {} + \
    && rm -rf "$HF_HOME/xet"
ENV HF_HUB_OFFLINE=1
