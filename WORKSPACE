workspace(name = "hawser")

load("//tools/bazel:dependencies.bzl", "hawser_dependencies")

hawser_dependencies()
