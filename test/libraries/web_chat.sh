#!/usr/bin/env bash
# Runs web_chat.py, having built all first, so that the example starts within that test's patience.
# shellcheck source=tools/common.sh
source "$(dirname "$0")/../../tools/common.sh"

install_packages test
tools/build //client/python //test/e2e:{broker,backend}_stubs
build_typescript
exec /usr/bin/python3 -B test/libraries/web_chat.py
