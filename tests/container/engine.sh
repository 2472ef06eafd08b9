# shellcheck shell=bash
# What the container tests share: the engine, the image that is built locally, and one container
# that is removed when the script ends. Source it from the repository's root, after install.sh.

# PostgreSQL, systemd, and the libraries that the package depends on: containers get no network.
image_packages=postgresql,systemd,systemd-sysv,dbus,sudo,libpq5,libevent-2.1-7,libsodium23
image_packages+=,libyajl2,libconfuse2,libcurl4,libevent-openssl-2.1-7,ca-certificates,tzdata

# Sets `engine`, and the `run_options` that it needs here. $1 is podman, docker or empty.
choose_engine() {
    local name=$1
    if [[ -z $name ]]; then
        name=podman
        if ! command -v podman >/dev/null && docker info >/dev/null 2>&1; then
            name=docker
        fi
    fi
    engine=("$name")
    run_options=(--network none)
    if [[ $name == podman ]]; then
        need podman runc
        # These also work without a running systemd, and where hard limits cannot be raised.
        engine+=(--runtime runc --cgroup-manager cgroupfs --events-backend none)
        run_options+=(--ulimit nofile=4096:4096 --ulimit nproc=4096:4096)
    fi
}

has_image() {
    "${engine[@]}" image inspect "$1" >/dev/null 2>&1
}

# Sets `image` to one of this machine's Debian release, built from the archive that apt uses here.
# Its tag is a hash of the recipe and of those packages' versions here, so it is built again only
# when they change.
use_local_image() {
    local release archives recipe versions
    release=$(sed -n 's/^VERSION_CODENAME=//p' /etc/os-release)
    recipe=(--variant=apt "--include=$image_packages" --dpkgopt=force-unsafe-io
        '--dpkgopt=path-exclude=/usr/share/locale/*'
        --format=tar "$release")
    versions=$(xargs -d , dpkg-query --show 2>/dev/null < <(printf %s "$image_packages") || true)
    image=localhost/settle-test:$(sha256sum <<<"${recipe[*]} $versions" | cut -c1-12)
    if has_image "$image"; then
        return
    fi
    need mmdebstrap
    echo "Building $image, which takes about a minute."
    # The security updates too: a package that is built here may depend on one.
    # shellcheck disable=SC2016
    mapfile -t archives < <(apt-get indextargets --format 'deb $(REPO_URI) $(CODENAME) main' \
        'Origin: Debian' | grep -E " $release(-security)? " | sort -u)
    # Through a file, so that a build that fails half way leaves no image.
    mmdebstrap --quiet "${recipe[@]}" "$folder/root.tar" "${archives[@]}"
    "${engine[@]}" import "$folder/root.tar" "$image" >/dev/null 2>&1
    rm "$folder/root.tar"
}

# Arguments are those of `run`. Sets `container`.
start_container() {
    container=$("${engine[@]}" run --detach "${run_options[@]}" "$@")
}

clean_up() {
    if [[ -n $container ]]; then
        "${engine[@]}" kill "$container" >/dev/null 2>&1 || true
        "${engine[@]}" rm --force --volumes "$container" >/dev/null
    fi
    rm -rf "$folder"
}

container=
folder=$(mktemp -d -t settle-container-XXXXXX)
chmod 755 "$folder"
trap clean_up EXIT
