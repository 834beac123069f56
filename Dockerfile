# The sidecar; see docs/production.md. BASE is any Debian or Ubuntu with Python 3.11 or later in apt.
ARG BASE=debian:bookworm-slim

# The slow stage. It holds no source, so only a change to the lock builds it again.
FROM ${BASE} AS dependencies
USER root
# The user is not called selffix, which is the audit trail's name for what no person decided.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends ca-certificates python3-venv tini \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --user-group --home-dir /tmp sidecar \
    && install --directory --owner sidecar --group sidecar /state
COPY requirements/runtime.txt /opt/selffix/
RUN python3 -m venv /opt/selffix \
    && /opt/selffix/bin/pip install --no-cache-dir --no-deps --compile -r /opt/selffix/runtime.txt

FROM dependencies AS package
COPY . /source
RUN /opt/selffix/bin/pip install --no-cache-dir --no-deps --no-index --no-build-isolation \
    --compile --root /staged /source

FROM dependencies
COPY deploy/healthcheck.py /opt/selffix/
# HOME is for a user id that has no passwd entry.
ENV PATH=/opt/selffix/bin:$PATH HOME=/tmp \
    SELFFIX_SKILLS=/skills SELFFIX_STATE=/state/selffix SELFFIX_LISTEN=0.0.0.0:8765
USER 10001:10001
HEALTHCHECK --start-period=60s CMD ["python3", "-I", "-S", "/opt/selffix/healthcheck.py"]
# tini passes signals on, and reaps what reload and check commands leave behind.
ENTRYPOINT ["tini", "--", "selffix"]
CMD ["watch"]
# Last, so that a change to the source repeats no other step.
COPY --from=package /staged/opt/selffix /opt/selffix
