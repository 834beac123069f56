# The default sandbox. Its tag is a hash of this file, so any edit makes selffix build it again.
ARG BASE=debian:bookworm-slim
FROM ${BASE}
RUN apt-get update \
    && apt-get install --yes --no-install-recommends python3 python3-pip sbcl \
    && apt-get clean \
    && rm -rf /var/lib/apt/lists/* \
    && pip install --break-system-packages --no-cache-dir pytest==9.2.0 ruff==0.17.8
USER 65534:65534
