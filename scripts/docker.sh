# Sourced after common.sh by the scripts that need a Docker engine or build an image.

digest() { cat "$@" | sha256sum | cut -c1-12; }

# Export the DOCKER_HOST of an engine that answers. If none does, one runs until the script ends.
provide_engine() {
    if [[ -z ${DOCKER_HOST:-} ]] && answers "unix://$ENGINE/docker.sock"; then
        export DOCKER_HOST=unix://$ENGINE/docker.sock
    elif answers "${DOCKER_HOST:=unix:///var/run/docker.sock}"; then
        export DOCKER_HOST
    else
        need dockerd:docker.io iptables:iptables debootstrap:debootstrap
        private_engine=$(mktemp -d /var/tmp/selffix-engine.XXXXXX)
        trap 'wait; scripts/engine stop "$private_engine"' EXIT
        DOCKER_HOST=$(scripts/engine start "$private_engine")
        export DOCKER_HOST
    fi
}

# Use the engine at DOCKER_HOST, or else the one that `scripts/engine start` runs.
require_engine() {
    export DOCKER_HOST=${DOCKER_HOST:-unix://$ENGINE/docker.sock}
    answers "$DOCKER_HOST" || die "no Docker engine at $DOCKER_HOST; run scripts/engine start"
    mkdir -p "$CACHE"
}

# sandbox_image default_tag|default_base prints that name.
sandbox_image() {
    .venv/bin/python -c "from selffix.repair.sandboxes import images; print(images.$1())"
}

# build_image TAG CONTEXT [OPTION...] < DOCKERFILE
build_image() {
    local tag=$1 context=$2 output
    shift 2
    output=$(DOCKER_BUILDKIT=0 docker build --force-rm --tag "$tag" --file - "$@" "$context" 2>&1) || {
        tail -n 30 <<<"$output" >&2
        die "cannot build the image $tag"
    }
}

# provide_image NAME:VERSION BUILDER gives the engine an image that it lacks: from an archive
# outside the clone, or else by calling `BUILDER NAME:VERSION` and saving that archive.
provide_image() (
    image=$1
    stem=$CACHE/${image%:*}
    archive=$stem-${image#*:}.tar
    exec 9>"$stem.lock"
    flock 9
    if docker image inspect "$image" >/dev/null 2>&1; then
        return
    elif [[ -e $archive ]]; then
        say "Loading $image from $archive"
        docker load --quiet --input "$archive" >/dev/null
    else
        say "Building $image (a few minutes at most, once)"
        "$2" "$image"
        rm -f "$stem"-*.tar
        docker save "$image" >"$archive.part"
        mv "$archive.part" "$archive"
    fi
)
