#!/usr/bin/env bash
# Builds the package, unpacks it, and delivers a message with the programs that are in it.
# shellcheck source=tools/common.sh
source "$(dirname "$0")/../tools/common.sh"

root=$(mktemp -d)
trap 'jobs -p | xargs -r kill; wait; rm -rf "$root"' EXIT
package=$(tools/package)
dpkg-deb --extract "$package" "$root"
PATH=$root/usr/bin:$PATH
cd "$root"

# Also where the system's libstdc++ would do.
for program in usr/bin/*; do [[ $(ldd "$program") == *"$root/usr/bin/../lib/hawser/libstdc++"* ]]; done

# With every line of the sample that needs no file of the user's.
sed -E 's/^# ((max|history)-.* = )/\1/' etc/hawser/hawser.toml >sample.toml
hawser-server --config sample.toml --{,http-,admin-}listen=127.0.0.1:0 2>log &
until grep -q listening: log; do
  kill -0 $! || { cat log >&2 && exit 1; }
  sleep 0.1
done
HAWSER_SERVER=$(sed -n 's/.*grpc=\([^ ]*\).*/\1/p' log)
export HAWSER_SERVER
hawser pub news hello
[[ $(hawser sub news --last 1 --count 1) == hello ]]

# shellcheck source=tools/deb/completion.bash
source usr/share/bash-completion/completions/hawser
completions() {
  COMP_WORDS=("$@") COMP_CWORD=$(($# - 1))
  _hawser "$1" "${*: -1}"
  echo "${COMPREPLY[*]}"
}
[[ $(completions hawser st) == stats ]]
[[ $(completions hawser sub --l) == --last ]]
[[ $(completions hawser-server --max-wor) == --max-workers ]]
echo "1 passed, 0 failed"
