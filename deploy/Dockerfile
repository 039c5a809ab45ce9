# Two images. `serve` runs every service but the trainer; `train` adds PyTorch to it.
FROM python:3.11-slim AS base
# LightGBM needs OpenMP.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends libgomp1 \
    && rm -rf /var/lib/apt/lists/*
# A new volume takes its owner from the folder that it is mounted on.
RUN groupadd --gid 10001 veriroute \
    && useradd --uid 10001 --gid 10001 --create-home veriroute \
    && install -d -o veriroute -m 700 /var/lib/veriroute /data /home/veriroute/.cache \
    && install -d -o veriroute -g veriroute -m 750 /secrets
ENV PIP_NO_CACHE_DIR=1 \
    PIP_CONSTRAINT=/src/constraints.txt \
    PYTHONUNBUFFERED=1 \
    VERIROUTE_HOME=/var/lib/veriroute
WORKDIR /src
# The dependencies come first, so that a change to the source does not download them again.
COPY constraints.txt pyproject.toml ./
RUN mkdir -p services/veriroute && touch README.md services/veriroute/__init__.py \
    && pip install ".[kafka,ocr,s3]"

FROM base AS train
RUN pip install ".[kafka,train]"
COPY README.md ./
COPY services services
RUN pip install --no-deps --force-reinstall .
USER veriroute
WORKDIR /home/veriroute
CMD ["veriroute", "--help"]

FROM base AS serve
COPY README.md ./
COPY services services
RUN pip install --no-deps --force-reinstall .
USER veriroute
WORKDIR /home/veriroute
CMD ["veriroute", "--help"]
