#!/usr/bin/env bash
# Makes the workspace that docs/install.md describes, on this repository's last commit, and has its
# own client talk to its own server. That compiles everything again, so with --nobuild it stops
# after Bazel's analysis.
# shellcheck source=tools/common.sh
source "$(dirname "$0")/../tools/common.sh"

install_packages build
find_bazel
repository=$PWD
block() { awk -v n="$1" '/^```/ { inside = /python|text/ && ++seen == n; next } inside' "$repository/docs/install.md"; }

folder=$(mktemp -d)
trap 'jobs -p | xargs -r kill; "$bazel_program" clean --expunge; rm -rf "$folder"' EXIT
cd "$folder"
block 1 | sed "s|/path/to/hawser|$repository|; s|branch = .*|commit = \"$(git -C "$repository" rev-parse HEAD)\",|" >WORKSPACE
block 2 >.bazelrc
block 3 >BUILD.bazel
cp "$repository/examples/chat/chat.cc" server.cc
cp "$repository/examples/chat/speak.cc" client.cc
run_bazel build "$@" //:server //:client

if (($# == 0)); then
  bazel-bin/server --{,http-,admin-}listen=127.0.0.1:0 2>log &
  until grep -q listening: log; do
    kill -0 $!
    sleep 0.1
  done
  [[ $(bazel-bin/client "$(sed -n 's/.*grpc=\([^ ]*\).*/\1/p' log)" guest hello) == "guest: hello" ]]
fi
echo "1 passed, 0 failed"
