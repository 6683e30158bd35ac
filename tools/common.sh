# shellcheck shell=bash
# Set-up that the scripts in this folder share. Sourcing it changes to the repository's root.

set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

conda_prefix=${XDG_CACHE_HOME:-$HOME/.cache}/hawser/tools

# require PROGRAM MAJOR: fails unless the one on the PATH is of that version or a later one.
require() {
  local found
  found=$("$1" --version 2>/dev/null | grep -oE '[0-9]+\.[0-9]+\.[0-9]+' | tail -n 1) || true
  ((10#0${found%%.*} < $2)) || return 0
  echo "Hawser needs $1 $2 or later on the PATH, which has ${found:-none}. See docs/install.md." >&2
  return 1
}

# Prints the flag that makes Clang use GCC's standard library.
clang_library_flag() { echo "--gcc-install-dir=$(dirname "$(gcc -print-libgcc-file-name)")"; }

# Prints the packages of the named groups in tools/packages.txt.
packages_of() {
  local group
  for group in "$@"; do
    sed -n "s/^$group //p" tools/packages.txt
  done
}

# Installs whichever Debian packages of the named groups are missing.
install_packages() {
  local package missing=() sudo=()
  for package in $(packages_of "$@"); do
    if [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) != installed ]]; then
      missing+=("$package")
    fi
  done
  ((${#missing[@]} > 0)) || return 0
  echo "Installing Debian packages: ${missing[*]}" >&2
  ((EUID == 0)) || sudo=(sudo)
  "${sudo[@]}" apt-get update -qq >&2 </dev/null
  "${sudo[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -y -qq --no-install-recommends "${missing[@]}" >&2 </dev/null
}

# The same for conda-forge packages. Their programs land in $conda_prefix/bin, which must stay off
# the PATH: it holds a protoc that does not match Debian's libprotobuf.
install_conda_packages() {
  local package missing=() verb=install
  for package in $(packages_of "$@"); do
    compgen -G "$conda_prefix/conda-meta/${package/=/-}-*.json" >/dev/null || missing+=("$package")
  done
  ((${#missing[@]} > 0)) || return 0
  if ! command -v micromamba >/dev/null; then
    echo "Install micromamba, which is needed to fetch ${missing[*]} from conda-forge." >&2
    return 1
  fi
  echo "Installing conda-forge packages in $conda_prefix: ${missing[*]}" >&2
  [[ -d $conda_prefix/conda-meta ]] || verb=create
  micromamba "$verb" -y -q -p "$conda_prefix" -c conda-forge "${missing[@]}" >&2 </dev/null
}

# conda-forge's grpcio and mypy, in a prefix of their own, since they decide Python's version.
conda_python=${conda_prefix%/*}/python
install_conda_python() { conda_prefix=$conda_python install_conda_packages conda-python; }

# Installs the npm packages that a folder's package-lock.json names.
install_npm_packages() {
  require node 26 || return
  [[ $1/package-lock.json -nt $1/node_modules/.package-lock.json ]] || return 0
  echo "Installing npm packages in $1/node_modules" >&2
  npm ci --prefix "$1" --ignore-scripts --no-audit --no-fund >&2 </dev/null
}

# Writes client/typescript/dist, which is also its type check.
build_typescript() {
  install_packages build
  install_npm_packages client/typescript && npm run --silent --prefix client/typescript build >&2
}

# Chooses $BAZEL or the one on the PATH if that is version 4.2 to 7, else Debian's. Bazel 8 no
# longer reads WORKSPACE by default.
find_bazel() {
  local program=${BAZEL:-bazel}
  require gcc 16
  bazel_flags=()
  case $("$program" --version 2>/dev/null) in
    "bazel 4."[2-9]* | "bazel "[56].*) ;;
    "bazel 7."*) bazel_flags=(--noenable_bzlmod) ;;
    *)
      install_packages bazel
      program=bazel-4
      ;;
  esac
  bazel_program=$program
}

# run_bazel COMMAND [ARGUMENT...]
run_bazel() {
  local clang=()
  [[ -n ${bazel_program:-} ]] || find_bazel
  [[ ! $* =~ --config=(.san|fuzz) ]] || clang=(--{cxx,link}opt="$(clang_library_flag)")
  "$bazel_program" "$1" "${bazel_flags[@]}" "${clang[@]}" "${@:2}"
}
