# shellcheck shell=bash
# Installs pinned tools into a folder of their own. A folder records what it was made from once it is
# complete, so a second call costs nothing.

as_root() { if ((EUID == 0)); then "$@"; else sudo "$@"; fi; }

# install_conda FOLDER PACKAGE=VERSION...
install_conda() {
    local folder=$1
    shift
    if cmp -s <(echo "$@") "$folder/installed"; then return; fi
    if ! command -v micromamba >/dev/null; then
        echo "micromamba is needed to install $*: https://mamba.readthedocs.io" >&2
        return 1
    fi
    rm -rf "$folder"
    micromamba create --yes --quiet --prefix "$folder" --override-channels --channel conda-forge "$@"
    echo "$@" >"$folder/installed"
}

# install_python FOLDER REQUIREMENTS_FILE
install_python() {
    if cmp -s "$2" "$1/installed"; then return; fi
    python3 -m venv --clear "$1"
    "$1/bin/pip" install --quiet --disable-pip-version-check --no-compile --requirement "$2"
    cp "$2" "$1/installed"
}
