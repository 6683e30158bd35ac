#!/usr/bin/env bash
# Runs the README's first screen as it is typed, on the default ports. It calls Bazel, so .ci/run
# runs it and not tools/test, which is the one line that it leaves out.
# shellcheck source=tools/common.sh
source "$(dirname "$0")/../tools/common.sh"

block() { awk -v n="$1" '/^```/ { inside = /sh$/ && ++seen == n; next } inside' README.md; }

log=$(mktemp)
trap 'kill "$broker"; wait; rm -f "$log"' EXIT
bash -c "exec $(block 1 | grep '^tools/run')" 2>"$log" &
broker=$!
until grep -q listening: "$log"; do
  kill -0 "$broker" || { cat "$log" >&2 && exit 1; }
  sleep 0.2
done

output=$(bash -e -c "$(block 2)")
echo "$output"
[[ $output == '{"positions":[{'*$'\nhello\nhawser_executor_active_threads 1' ]]
echo "1 passed, 0 failed"
