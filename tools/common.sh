# shellcheck shell=bash
# Set-up that the scripts in this folder share. Sourcing it changes to the repository's root.

set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

# Installs whichever packages of the named groups in tools/packages.txt are missing.
install_packages() {
  local group package missing=() sudo=()
  for group in "$@"; do
    for package in $(sed -n "s/^$group //p" tools/packages.txt | xargs); do
      if [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) != installed ]]; then
        missing+=("$package")
      fi
    done
  done
  ((${#missing[@]} > 0)) || return 0
  echo "Installing Debian packages: ${missing[*]}" >&2
  ((EUID == 0)) || sudo=(sudo)
  "${sudo[@]}" apt-get update -qq >&2 </dev/null
  "${sudo[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -y -qq --no-install-recommends "${missing[@]}" >&2 </dev/null
}

# Chooses $BAZEL or the one on the PATH if that is version 4.2 to 7,
# else Debian's. Bazel 8 no longer reads WORKSPACE by default.
find_bazel() {
  local program=${BAZEL:-bazel}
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
  [[ -n ${bazel_program:-} ]] || find_bazel
  "$bazel_program" "$1" "${bazel_flags[@]}" "${@:2}"
}
