# From the repository's root: docker build -f deploy/Dockerfile -t mumd .
FROM python:3.11-slim AS build
COPY . /src
RUN python -m venv /opt/mumd \
 && /opt/mumd/bin/pip install --no-cache-dir -c /src/constraints.txt /src
# The demo compiles the kernels, so that a container does not have to.
RUN NUMBA_CACHE_DIR=/opt/mumd/kernels /opt/mumd/bin/mumd demo \
 && chmod -R a+rX /opt/mumd/kernels

FROM python:3.11-slim
COPY --from=build /opt/mumd /opt/mumd
COPY --chmod=755 deploy/entrypoint.sh /usr/local/bin/entrypoint
RUN useradd --uid 10001 --create-home --home-dir /var/lib/mumd mumd
# Probes and scrapers reach a container from outside its loopback.
ENV PATH=/opt/mumd/bin:$PATH \
    NUMBA_CACHE_DIR=/tmp/kernels \
    MUMD_MONITOR_HOST=0.0.0.0 \
    MUMD_MONITOR_PORT=9464
USER 10001
WORKDIR /var/lib/mumd
VOLUME /var/lib/mumd
EXPOSE 9464
ENTRYPOINT ["entrypoint"]
CMD ["run"]
