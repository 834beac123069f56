# The default sandbox. Its tag is a hash of this file, so any edit makes selffix build it again.
ARG BASE=debian:bookworm-slim
FROM ${BASE}
RUN apt-get update \
    && apt-get install --yes --no-install-recommends python3 python3-pip sbcl \
    && apt-get clean \
    && rm -rf /var/lib/apt/lists/* \
    && pip install --break-system-packages --no-cache-dir pytest==9.2.0 ruff==0.17.8
# Debian's Node is too old for TypeScript, so rattler installs conda-forge's. Its threads can
# crash a Python that shuts down in the usual way.
RUN pip install --no-cache-dir --target /tmp/rattler py-rattler==0.30.0 \
    && env ${PIP_CERT:+SSL_CERT_FILE=$PIP_CERT} PYTHONPATH=/tmp/rattler HOME=/tmp/rattler python3 -c \
    "import os; from asyncio import run; from rattler import VirtualPackage, install, solve; \
found = run(solve(['conda-forge'], ['nodejs=24'], virtual_packages=VirtualPackage.detect())); \
run(install(found, '/opt/node', show_progress=False)); os._exit(0)" \
    && rm -rf /tmp/rattler /opt/node/include /opt/node/share /opt/node/lib/node_modules \
    && ln -s /opt/node/bin/node /usr/local/bin/node \
    && node --version
USER 65534:65534
