"""Local stand-ins for the repositories that Bazel's own WORKSPACE suffix would download."""

_NATIVE_RULES = {
    "cc": ["cc_binary", "cc_import", "cc_library", "cc_test", "cc_toolchain", "cc_toolchain_suite"],
    "java": ["java_binary", "java_import", "java_library", "java_runtime", "java_toolchain"],
    "python": ["py_binary", "py_library", "py_runtime", "py_test"],
}

_FORWARD = "def {rule}(**kwargs):\n    native.{rule}(**kwargs)\n"

_COVERAGE = """
package(default_visibility = ["//visibility:public"])
filegroup(name = "coverage_report_generator")
filegroup(name = "lcov_merger")
"""

def _files_repository(ctx):
    for path, content in ctx.attr.files.items():
        ctx.file(path, content)

files_repository = repository_rule(
    implementation = _files_repository,
    attrs = {"files": attr.string_dict()},
)

def _define(rule, name, **kwargs):
    if not native.existing_rule(name):
        rule(name = name, **kwargs)

def offline_repositories(name = None):
    """Defines each stand-in, unless the workspace already has the real repository.

    Args:
      name: Unused.
    """
    for language, rules in _NATIVE_RULES.items():
        _define(files_repository, "rules_" + language, files = {
            "BUILD": "",
            language + "/BUILD": "",
            language + "/defs.bzl": "\n".join([_FORWARD.format(rule = rule) for rule in rules]),
        })
    _define(files_repository, "remote_coverage_tools", files = {"BUILD": _COVERAGE})
    _define(native.local_repository, "bazel_skylib", path = "/usr/share/bazel/tools/skylib")
