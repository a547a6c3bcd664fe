# From the repository's root:
#   docker build -f infra/Dockerfile -t layerguard:0.1.0 .
#   docker build -f infra/Dockerfile -t layerguard:0.1.0-cuda --target cuda .

FROM rust:1.100-bookworm AS toolchain
# pip fetches ONNX Runtime, here and in the build script.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends python3-pip \
    && rm -rf /var/lib/apt/lists/*

FROM toolchain AS build
WORKDIR /source
COPY . .
RUN --mount=type=cache,target=/usr/local/cargo/registry \
    --mount=type=cache,target=/source/target \
    cargo build --release --locked --features ballista \
    && cp target/release/layerguard /usr/local/bin/

# The core library finds its providers in its own folder, and all three must come from one build.
FROM toolchain AS onnxruntime-gpu
WORKDIR /wheel
RUN python3 -m pip download --disable-pip-version-check --no-cache-dir --no-deps --only-binary=:all: \
        --python-version 312 --platform manylinux_2_28_x86_64 onnxruntime-gpu==1.30.0 \
    && mv ./*.whl wheel.zip \
    && echo "6acc0f4b3d5ac5f2984432faa59dd8fcce6775f8b43a7140afa0f322c7a703b1  wheel.zip" >wheel.sha256 \
    && sha256sum --check wheel.sha256 \
    && python3 -m zipfile --extract wheel.zip . \
    && install -D --mode=644 --target-directory=/opt/onnxruntime \
        onnxruntime/capi/libonnxruntime.so.1.30.0 \
        onnxruntime/capi/libonnxruntime_providers_shared.so \
        onnxruntime/capi/libonnxruntime_providers_cuda.so \
        onnxruntime/LICENSE onnxruntime/ThirdPartyNotices.txt

# For GPU workers, on x86-64. The base has cudart, cuBLAS, cuRAND and cuDNN 9; the host has the driver.
FROM nvidia/cuda:13.0.2-cudnn-runtime-ubuntu24.04 AS cuda
COPY --from=onnxruntime-gpu /opt/onnxruntime /opt/onnxruntime
COPY --from=build /usr/local/bin/layerguard /usr/local/bin/
ENV ORT_DYLIB_PATH=/opt/onnxruntime/libonnxruntime.so.1.30.0 \
    CUDA_CACHE_PATH=/tmp/cuda-cache \
    LAYERGUARD_LOG_FORMAT=json
USER 10001:10001
ENTRYPOINT ["layerguard"]

# For everything else. It comes last, so it is the default target.
FROM debian:bookworm-slim AS cpu
# curl is for Compose's health check.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends ca-certificates curl \
    && rm -rf /var/lib/apt/lists/* \
    && install --directory --owner=10001 --group=10001 --mode=700 /var/lib/layerguard
COPY --from=build /usr/local/bin/layerguard /usr/local/bin/
# The embedded ONNX Runtime is unpacked here, so the root file system can be read-only.
ENV XDG_CACHE_HOME=/tmp/cache \
    LAYERGUARD_LOG_FORMAT=json
USER 10001:10001
EXPOSE 7420
ENTRYPOINT ["layerguard"]
