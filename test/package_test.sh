#!/usr/bin/env bash
# Builds the packages, installs them away from the checkout, and delivers a message with each.
# shellcheck source=tools/common.sh
source "$(dirname "$0")/../tools/common.sh"

root=$(mktemp -d)
trap 'jobs -p | xargs -r kill; wait; rm -rf "$root"' EXIT
package=$(tools/package)
install_conda_python
checkout=$PWD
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

version=$(hawser-server --version | cut -d ' ' -f 2)
/usr/bin/python3 -m pip install -q --no-deps --no-index --target python --root-user-action ignore \
  "$checkout/dist/hawser-$version-py3-none-any.whl"
cat >latest.py <<'END'
import os
import hawser.blocking
with hawser.blocking.connect(os.environ["HAWSER_SERVER"]) as client:
    print(next(client.subscribe("news", last=1)).text)
END
for python in /usr/bin/python3 "$conda_python/bin/python"; do
  [[ $(PYTHONPATH=python "$python" latest.py) == hello ]]
done

echo '{"type": "module"}' >package.json
npm install --silent --ignore-scripts --no-audit --no-fund "$checkout/dist/hawser-$version.tgz"
cat >latest.ts <<END
import { connect, type Message } from "hawser";
await using client = await connect("grpc://$HAWSER_SERVER");
for await (const message of await client.subscribe("news", { last: 1, follow: false })) {
  console.log((message satisfies Message).text);
}
END
"$checkout/client/typescript/node_modules/.bin/tsc" --strict --module nodenext --target es2022 latest.ts
[[ $(node latest.js) == hello ]]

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
