#!/usr/bin/env bash
# Prints the C++ that defines StatusAssets() as the files named.
set -euo pipefail

declare -A types=([css]=text/css [html]=text/html [js]=text/javascript [svg]=image/svg+xml)

cat <<EOF
#include "metrics/status/assets.h"

std::span<const hawser::Asset> hawser::StatusAssets() {
  using namespace std::string_view_literals;
  static constexpr Asset kAssets[] = {
EOF
for file in "$@"; do
  name=${file##*/}
  echo "{\"/${name#index.html}\", \"${types[${name##*.}]}; charset=utf-8\","
  od -An -v -to1 "$file" | sed 's/ /\\/g; s/.*/"&"/'
  echo '""sv},'
done
cat <<EOF
  };
  return kAssets;
}
EOF
