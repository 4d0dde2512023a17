# The worker. PyPI's torch brings its own CUDA libraries, so the host needs only the NVIDIA driver and toolkit.
# They are those of CUDA 13, which needs driver 580 or later, and a Turing GPU or later.
# Build from the repository's root: docker build -f worker/Dockerfile -t evenhand-worker .
FROM python:3.11-slim AS build
ENV PIP_NO_CACHE_DIR=1 PATH=/opt/evenhand/bin:$PATH
WORKDIR /src
COPY pyproject.toml constraints.txt ./
RUN python -m venv /opt/evenhand && pip install --constraint constraints.txt --upgrade pip
RUN pip install --constraint constraints.txt torch torchvision
COPY . .
RUN pip install --constraint constraints.txt ".[postgres,timm,transformers,onnx,lightgbm,xgboost,catboost,sklearn,delta]"
# The build for CUDA has the same module, and runs on the CPU where there is no GPU.
RUN pip uninstall --yes onnxruntime && pip install "onnxruntime-gpu==$(sed -n 's/^onnxruntime==//p' constraints.txt)"

FROM python:3.11-slim
# Triton compiles a small C module before its first kernel runs.
RUN apt-get update && apt-get install -y --no-install-recommends gcc libc6-dev && rm -rf /var/lib/apt/lists/*
RUN useradd --uid 10001 --user-group --create-home --home-dir /var/lib/evenhand evenhand
COPY --from=build /opt/evenhand /opt/evenhand
# The lone comma is an empty list: no local path is readable until the operator allows one.
ENV PATH=/opt/evenhand/bin:$PATH EVENHAND_HOME=/var/lib/evenhand EVENHAND_ALLOW_PATHS=,
# The worker trims the models in this folder.
ENV HF_HUB_CACHE=/var/lib/evenhand/work/hub
USER 10001:10001
WORKDIR /var/lib/evenhand
ENTRYPOINT ["evenhand"]
CMD ["worker"]
