# What the scripts share: messages, installing what is missing, and building. Source it from bash.
# shellcheck shell=bash

set -euo pipefail

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
venv=$root/build/tools-venv
PATH=$PATH:/usr/local/cuda/bin

say() { printf '%s\n' "$*" >&2; }
die() {
  say "${0##*/}: $*"
  exit 1
}

# Prints the comment that opens the script, and exits.
show_usage() {
  sed -n '2,/^$/s/^# \?//p' "$0"
  exit 0
}

# step TITLE COMMAND...: runs the command between a heading and its time.
step() {
  local title=$1 start=$SECONDS
  shift
  say "== $title"
  "$@"
  say "== $title: $((SECONDS - start)) s"
}

has_command() { command -v "$1" >/dev/null; }
has_header() { g++ -E -x c++ - <<<"#if !__has_include(<$1>)"$'\n#error\n#endif' &>/dev/null; }
has_gpu() { has_command nvidia-smi && [[ $(nvidia-smi --list-gpus 2>/dev/null) == GPU* ]]; }

# Whether what a Debian package provides is here, however it came.
is_present() {
  case $1 in
    ninja-build) has_command ninja ;;
    libcli11-dev) has_header CLI/CLI.hpp ;;
    libeigen3-dev) has_header eigen3/Eigen/Core ;;
    libfmt-dev) has_header fmt/core.h ;;
    libgmock-dev) has_header gmock/gmock.h ;;
    liblapacke-dev) has_header lapacke.h ;;
    libopenblas-dev) has_header openblas_config.h ;;
    libopenmpi-dev) has_command mpicxx ;;
    python3-dev) [[ -f $(python3 -c 'import sysconfig; print(sysconfig.get_path("include"))' 2>/dev/null)/Python.h ]] ;;
    python3-venv) python3 -c 'import ensurepip' 2>/dev/null ;;
    lib* | rocm-* | qemu-user | *-linux-gnu) [[ $(dpkg-query --show --showformat='${db:Status-Status}' "$1" 2>/dev/null) == installed ]] ;;
    *) has_command "$1" ;;
  esac
}

# need_packages PACKAGE...: installs those that are missing.
need_packages() {
  local package missing=() as_root=()
  for package; do is_present "$package" || missing+=("$package"); done
  ((${#missing[@]})) || return 0
  ((EUID == 0)) || as_root=(sudo)
  say "Installing missing packages with apt-get: ${missing[*]}"
  [[ ${missing[*]} != *:arm64* ]] || "${as_root[@]}" dpkg --add-architecture arm64
  "${as_root[@]}" apt-get update -qq >&2 || say "apt-get update failed; trying with the lists that are here"
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends \
    -o DPkg::Lock::Timeout=300 "${missing[@]}" >&2 </dev/null ||
    die "could not install ${missing[*]}; install them, or their equivalents, and run this again"
}

# need_python_tools REQUIREMENT...: installs them into the tools' own environment, whose programs then come first.
need_python_tools() {
  need_packages python3-venv
  local stamp
  stamp=$venv/installed-$(cksum <<<"$*" | cut -d' ' -f1)
  if [[ ! -e $stamp ]]; then
    say "Installing into $venv with pip: $*"
    [[ -x $venv/bin/pip ]] || python3 -m venv "$venv"
    "$venv/bin/pip" install --quiet --disable-pip-version-check "$@" >&2
    touch "$stamp"
  fi
  PATH=$venv/bin:$PATH
}

# need_cmake VERSION: installs that or a later one with pip, if the one on the PATH is older.
need_cmake() {
  local version
  read -r _ _ version < <(cmake --version)
  printf '%s\n' "$1" "$version" | sort --version-sort --check=quiet || need_python_tools "cmake>=$1"
}

# What a preset needs, whichever of its targets is built.
need_build_packages() {
  need_packages g++ cmake ninja-build libfmt-dev libopenblas-dev liblapacke-dev \
    libgmock-dev libcli11-dev libeigen3-dev
  need_cmake 3.25
}

# need_debian_root FOLDER SUITE PACKAGE: a minimal root of that release, from this machine's own mirror.
need_debian_root() {
  [[ ! -e $1/.complete ]] || return 0
  need_packages debootstrap
  ((EUID == 0)) || die "making a root of Debian $2 needs to be root"
  local mirror
  # shellcheck disable=SC2016
  mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | head -n 1)
  say "Installing into $1 with debootstrap: $3"
  rm -rf --one-file-system "$1"
  debootstrap --variant=minbase --include="$3" "$2" "$1" ${mirror:+"$mirror"} >/dev/null
  touch "$1/.complete"
}

# What clang-tidy needs to read every file.
need_tidy_packages() {
  need_build_packages
  need_packages clang-tidy-22 libboost-context-dev libopenmpi-dev python3-dev
}

# configure PRESET [CMAKE ARGUMENT...]: quiet unless it fails.
configure() {
  local log
  log=$(cmake -S "$root" --preset "$@" 2>&1) || die "configuring the preset $1 failed:"$'\n'"$log"
}

# build PRESET [TARGET...]
build() { ninja -C "$root/build/$1" -j "${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}" "${@:2}" >&2; }
