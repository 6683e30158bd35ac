"""Turns Bazel's compile actions into the text of a compile_commands.json.

Usage: compile_commands.py OUTPUT_BASE EXECUTION_ROOT < AQUERY_JSON

Commands run from the repository's root, so that editors open the real files and not Bazel's links.
"""

import json
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path

# Flags that Clang objects to or that name an output, and how many values follow each.
DROPPED = {
    "-fno-canonical-system-headers": 0,
    "-D__DATE__": 0,
    "-D__TIME__": 0,
    "-D__TIMESTAMP__": 0,
    "-frandom-seed": 0,
    "-MD": 0,
    "-MF": 1,
    "-o": 1,
}


def portable(arguments: Iterable[str], parents: dict[str, str]) -> Iterator[str]:
    """`parents` says where to find each of Bazel's own top-level directories."""
    words = iter(arguments)
    for word in words:
        if (values := DROPPED.get(word.partition("=")[0])) is not None:
            for _ in range(values):
                next(words)
        elif parent := parents.get(word.partition("/")[0]):
            yield f"{parent}/{word}"
        else:
            yield word


def main() -> None:
    parents = {"external": sys.argv[1], "bazel-out": sys.argv[2]}
    entries = {}
    for action in json.load(sys.stdin)["actions"]:
        arguments = list(portable(action["arguments"], parents))
        source = arguments[arguments.index("-c") + 1]
        entries[source] = {"directory": str(Path.cwd()), "file": source, "arguments": arguments}
    print(json.dumps(list(entries.values()), indent=1))


if __name__ == "__main__":
    main()
