# From the top of the repository: docker build -f deploy/Dockerfile -t texpipe .
FROM python:3.14-slim AS build
WORKDIR /source
COPY pyproject.toml README.md ./
COPY texpipe texpipe
RUN python -m venv /opt/texpipe && /opt/texpipe/bin/pip install --no-cache-dir .

FROM python:3.14-slim
RUN useradd --create-home --uid 10001 texpipe \
    && install -d -o texpipe -g texpipe /app /app/state /var/cache/texpipe
COPY --from=build /opt/texpipe /opt/texpipe
COPY deploy/precompile.py /opt/texpipe/
COPY flows /app/flows
# The MALLOC settings stop glibc from hoarding memory for each thread, and from returning each temporary array
# to the system, which halves the speed.
ENV PATH=/opt/texpipe/bin:$PATH \
    NUMBA_CACHE_DIR=/var/cache/texpipe \
    OPENBLAS_NUM_THREADS=1 \
    MALLOC_ARENA_MAX=1 \
    MALLOC_MMAP_THRESHOLD_=33554432 \
    MALLOC_TRIM_THRESHOLD_=268435456 \
    DO_NOT_TRACK=1 \
    PREFECT_SERVER_ANALYTICS_ENABLED=false
USER 10001
WORKDIR /app
# The cache stays writable: on another processor than the build's, the kernels compile again on first use.
RUN python /opt/texpipe/precompile.py
CMD ["texpipe", "--help"]
