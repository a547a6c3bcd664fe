# shellcheck shell=bash
# For other scripts to source. Defines `models`, the data set builder, and `training_python`, which has PyTorch.
# LAYERGUARD_MODELS and LAYERGUARD_PYTHON name programs to use in place of those that it installs.
# A script that needs another builder sets `builder` to its folder and `program` to its name first.

root="$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)"
cache="${XDG_CACHE_HOME:-$HOME/.cache}/layerguard"

if [[ -z ${LAYERGUARD_PYTHON:-} ]]; then
    if ! cmp --silent "$root/models/training/environment.yml" "$cache/training/environment.yml"; then
        # PyPI's PyTorch brings several gigabytes of CUDA with it, and conda-forge's does not.
        micromamba create --yes --quiet --prefix "$cache/training" --file "$root/models/training/environment.yml"
        cp "$root/models/training/environment.yml" "$cache/training/"
    fi
    LAYERGUARD_PYTHON="$cache/training/bin/python"
fi
if [[ -z ${LAYERGUARD_MODELS:-} ]]; then
    # Installed apart, so that a long run does not hold Cargo's lock.
    cargo install --locked --force --quiet --path "$root/models/${builder:-builder}" --root "$cache/builder"
    LAYERGUARD_MODELS="$cache/builder/bin/${program:-layerguard-models}"
fi

export LAYERGUARD_PYTHON LAYERGUARD_MODELS
models() { "$LAYERGUARD_MODELS" "$@"; }
training_python() { PYTHONPATH="$root/models/training" ORT_DISABLE_TELEMETRY=1 "$LAYERGUARD_PYTHON" "$@"; }
