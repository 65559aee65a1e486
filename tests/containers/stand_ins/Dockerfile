# One of Debian's servers, in place of its makers' image.
ARG BASE
FROM ${BASE}
ARG PACKAGE
RUN apt-get update -qq \
    && DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends $PACKAGE >/dev/null
