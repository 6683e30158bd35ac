#!/usr/bin/env bash
# Runs pytest as a Bazel test. Debian's Python is the one that sees Debian's python3-grpcio.
exec /usr/bin/python3 -B -m pytest --junitxml="$XML_OUTPUT_FILE" --basetemp="$TEST_TMPDIR/pytest" \
  ${TESTBRIDGE_TEST_ONLY:+-k "$TESTBRIDGE_TEST_ONLY"} "$@"
