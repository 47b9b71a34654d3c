# From the repository's root: docker build -f k8s/Dockerfile -t kinflow .
FROM python:3.11-slim-bookworm

# KubeRay's probes call wget.
RUN apt-get update && apt-get install -y --no-install-recommends tini wget && rm -rf /var/lib/apt/lists/*

# No virtual environment: KubeRay starts Ray from a login shell, which resets PATH.
# The default build of PyTorch has CUDA, and takes several GB. Name PyTorch's CPU index for a small image.
ARG TORCH_INDEX
RUN --mount=source=constraints.txt,target=/constraints.txt \
    pip install --no-cache-dir --no-deps --constraint /constraints.txt ${TORCH_INDEX:+--index-url "$TORCH_INDEX"} torch
RUN --mount=target=/source \
    pip install --no-cache-dir --constraint /source/constraints.txt '/source[postgres]'

# Without that file, Ray asks cloud metadata addresses where it runs.
RUN useradd --uid 10001 --user-group --create-home kinflow \
    && echo '{}' >/home/kinflow/ray_bootstrap_config.yaml \
    && install --directory --owner kinflow --group kinflow /data
# Only /data and /tmp need be writable.
ENV KINFLOW_HOME=/data/home \
    NUMBA_CACHE_DIR=/tmp/numba \
    XDG_CACHE_HOME=/tmp/cache \
    XDG_RUNTIME_DIR=/tmp \
    MPLCONFIGDIR=/tmp/matplotlib \
    RAY_USAGE_STATS_ENABLED=0 \
    RAY_USAGE_STATS_REPORT_URL="" \
    PYTHONUNBUFFERED=1
USER 10001:10001
WORKDIR /home/kinflow
ENTRYPOINT ["tini", "--"]
CMD ["kinflow", "run"]
