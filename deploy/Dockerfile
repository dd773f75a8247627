# From the top of the repository: docker build -f deploy/Dockerfile -t gampo:0.1.0 .

FROM python:3.11-slim AS build
COPY . /src
RUN python -m venv /opt/gampo && /opt/gampo/bin/pip install --no-cache-dir "/src[confluent]"

FROM python:3.11-slim
RUN groupadd --gid 10001 gampo \
    && useradd --no-log-init --uid 10001 --gid gampo --home-dir /var/lib/gampo gampo \
    && install -d -o gampo -g gampo -m 0700 /var/lib/gampo /var/cache/gampo
COPY --from=build /opt/gampo /opt/gampo
# Kernels compiled for the builder's own processor would be compiled again on any other.
ENV PATH=/opt/gampo/bin:$PATH \
    NUMBA_CACHE_DIR=/var/cache/gampo \
    NUMBA_CPU_NAME=generic \
    GAMPO_METRICS__LISTEN=0.0.0.0:9464
USER 10001:10001
WORKDIR /var/lib/gampo
RUN python -c "from gampo.daemon.service.warm_up import warm_up; warm_up()"
# numba does not even read a cache that it cannot write to, so with a read-only root it must be a volume.
VOLUME ["/var/lib/gampo", "/var/cache/gampo"]
EXPOSE 9464
HEALTHCHECK --interval=30s --timeout=10s --start-period=60s \
    CMD ["python", "-c", "import http.client as h; c = h.HTTPConnection('127.0.0.1', 9464); c.request('GET', '/healthz'); raise SystemExit(c.getresponse().status != 200)"]
ENTRYPOINT ["gampo"]
CMD ["run"]
