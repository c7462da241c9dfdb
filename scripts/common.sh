# shellcheck shell=bash
# Shared by the scripts in this folder, which run from the project's root.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."
build=${IOGAUGE_BUILD_DIR:-build}

die() {
    echo "$(basename "$0"): $*" >&2
    exit 1
}

# Installs the Debian packages of the named groups in scripts/packages.tsv that are missing.
install_packages() {
    if ! command -v dpkg-query >/dev/null; then
        echo "This is not Debian; make sure that the equivalents of scripts/packages.tsv are installed." >&2
        return
    fi
    local group name missing=() as_root=()
    while read -r group name; do
        if [[ " $* " == *" $group "* ]] &&
            [[ $(dpkg-query -W -f '${db:Status-Status}' "$name" 2>/dev/null) != installed ]]; then
            missing+=("$name")
        fi
    done <scripts/packages.tsv
    ((${#missing[@]})) || return 0
    if ((EUID != 0)); then
        command -v sudo >/dev/null || die "have these packages installed first: ${missing[*]}"
        as_root=(sudo)
    fi
    echo "Installing ${missing[*]}"
    "${as_root[@]}" apt-get -qq update
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get -qq install --no-install-recommends -y "${missing[@]}" \
        >/dev/null
}

# Puts PAPI's source where Meson looks first, if the distribution has that very file. Meson checks its hash, and
# otherwise downloads it. Needs no root, and changes nothing of the system's apt.
fetch_papi_from_distribution() {
    local wanted=subprojects/packagecache/papi-7.0.0.tar.gz scratch
    [[ ! -f $wanted && ! -d subprojects/papi-7.0.0 ]] && command -v apt-get >/dev/null || return 0
    scratch=$(mktemp -d)
    mkdir -p "$scratch"/{parts,lists/partial,cache} "$(dirname "$wanted")"
    sed 's/^Types:.*/Types: deb-src/' /etc/apt/sources.list.d/debian.sources >"$scratch/parts/a.sources" 2>/dev/null || true
    sed -n 's/^deb /deb-src /p' /etc/apt/sources.list >"$scratch/parts/b.list" 2>/dev/null || true
    local apt=(apt-get -qq -o Dir::Etc::sourcelist=/dev/null -o "Dir::Etc::sourceparts=$scratch/parts"
        -o "Dir::State::lists=$scratch/lists" -o "Dir::Cache=$scratch/cache")
    (cd "$scratch" && { "${apt[@]}" update; "${apt[@]}" source --download-only papi; }) >/dev/null 2>&1 || true
    [[ ! -f $scratch/papi_7.0.0.orig.tar.gz ]] || mv "$scratch/papi_7.0.0.orig.tar.gz" "$wanted"
    rm -rf "$scratch"
}

# Configures $build with the given Meson options.
configure() {
    [[ "$*" == *papi_source=* ]] || fetch_papi_from_distribution
    local again=() log
    [[ ! -f $build/build.ninja ]] || again=(--reconfigure)
    log=$(meson setup "${again[@]}" "$build" "$@" 2>&1) || die "$log"
}
