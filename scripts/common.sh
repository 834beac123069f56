# Sourced by the other scripts. It moves to the top of the clone.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."
PATH=$PATH:/usr/sbin:/sbin

CACHE=${XDG_CACHE_HOME:-$HOME/.cache}/selffix
ENGINE=$CACHE/engine
UV=.cache/uv/bin/uv
NODE=.cache/hosts/node

say() { echo "==> $*" >&2; }
die() { echo "error: $*" >&2; exit 1; }
has() { command -v "$1" >/dev/null; }
answers() { DOCKER_HOST=$1 timeout 20 docker version >/dev/null 2>&1; }

# in_background COMMAND... starts a step. `await_background` fails if any such step does.
steps=()
in_background() {
    "$@" &
    steps+=($!)
}

await_background() {
    local step
    for step in "${steps[@]}"; do wait "$step" || die "a step failed; see above"; done
    steps=()
}

as_root() {
    if ((EUID == 0)); then
        "$@"
    else
        has sudo || die "this needs root or sudo: $*"
        sudo "$@"
    fi
}

# need COMMAND:PACKAGE... installs the Debian package of each command that is missing.
need() {
    local pair missing=()
    for pair; do has "${pair%:*}" || missing+=("${pair#*:}"); done
    ((${#missing[@]} == 0)) || apt_install "${missing[@]}"
}

apt_install() {
    has apt-get || die "install these with your package manager, then try again: $*"
    say "Installing with apt: $*"
    as_root apt-get update -qq >&2 || say "Some package lists did not update; trying with the rest"
    as_root env DEBIAN_FRONTEND=noninteractive apt-get install -qq --yes \
        --no-install-recommends -o DPkg::Lock::Timeout=300 "$@" >&2
}

need_uv() {
    [[ ! -x $UV ]] || return 0
    python3 -c 'import ensurepip' 2>/dev/null || apt_install python3 python3-venv ca-certificates
    python3 -c 'import sys; sys.exit(sys.version_info < (3, 11))' ||
        die "python3 is $(python3 -V); selffix needs 3.11 or later"
    say "Installing uv into .cache/uv"
    python3 -m venv .cache/uv
    .cache/uv/bin/pip install --quiet uv==0.13.15 >&2
}

# make_venv FOLDER LOCK [MORE...] does nothing when the folder is up to date.
# BASE_PYTHON names its interpreter, if that is not to be python3.
make_venv() {
    local folder=$1 lock=$2 stamp
    shift 2
    stamp=$({ pwd; cat "$lock" pyproject.toml; } | sha256sum)
    [[ $(cat "$folder/.stamp" 2>/dev/null) != "$stamp" ]] || return 0
    need_uv
    say "Installing $lock into $folder"
    (
        # Bubblewrap runs these packages as another user.
        umask 022
        [[ -x $folder/bin/python ]] ||
            $UV venv --quiet --python "${BASE_PYTHON:-.cache/uv/bin/python}" "$folder"
        $UV pip install --quiet --python "$folder" --compile-bytecode -r "$lock" "$@"
    )
    echo "$stamp" >"$folder/.stamp"
}

# from_conda_forge FOLDER SPEC
from_conda_forge() {
    if has micromamba; then
        micromamba create --quiet --yes --prefix "$PWD/$1" \
            --override-channels --channel conda-forge "$2"
    else
        need_uv
        $UV run --quiet --no-project --with py-rattler==0.28.0 \
            python scripts/conda_install.py "$PWD/$1" "$2"
    fi
}

# make_python FOLDER VERSION gives FOLDER/bin/python, from conda-forge or else from uv.
make_python() {
    local folder=$1 version=$2
    [[ $("$folder/bin/python" -V 2>/dev/null) != "Python $version."* ]] || return 0
    say "Installing Python $version into $folder"
    (
        umask 022
        if has micromamba; then
            from_conda_forge "$folder" "python=$version"
        else
            need_uv
            export UV_PYTHON_INSTALL_DIR=$PWD/$folder.uv
            $UV python install --quiet --no-bin "$version"
            $UV venv --quiet --clear --managed-python --python "$version" "$folder"
        fi
    ) >&2
}

make_node() {
    local version=26
    [[ $($NODE/bin/node -v 2>/dev/null) != "v$version."* ]] || return 0
    say "Installing Node $version into $NODE"
    (umask 022 && from_conda_forge $NODE "nodejs=$version") >&2
}

# npm_in FOLDER ARGUMENTS... runs no package's install script.
npm_in() {
    local folder=$1
    shift
    PATH=$PWD/$NODE/bin:$PATH env --chdir "$folder" npm "$@" \
        --ignore-scripts --no-audit --no-fund --no-update-notifier --loglevel error >&2
}

# make_npm_host NAME installs requirements/npm/NAME, unless that is up to date.
make_npm_host() {
    local source=requirements/npm/$1 folder=.cache/hosts/$1 stamp
    stamp=$(sha256sum <"$source/package-lock.json")
    [[ $(cat "$folder/.stamp" 2>/dev/null) != "$stamp" ]] || return 0
    say "Installing $source into $folder"
    mkdir -p "$folder"
    cp "$source"/package{,-lock}.json "$folder"
    npm_in "$folder" ci
    echo "$stamp" >"$folder/.stamp"
}

make_own_venv() { make_venv .venv requirements/selffix.txt --editable .; }
make_host_venv() { make_venv ".cache/hosts/$1" "requirements/$1.txt"; }

run_pytest() {
    say "Set up in $SECONDS s; running the tests"
    # More workers than CI has cores, since many tests wait on a host, an engine or a browser.
    # By default one of them would keep all the longest tests, which come first.
    .venv/bin/pytest -n 4 --dist worksteal "$@"
}
