"""C++ rules with the project's warnings, and code generation from .proto files."""

_COPTS = [
    "-std=c++23",
    "-Wall",
    "-Wextra",
    "-Wno-missing-field-initializers",
    "-Wno-cpp",  # Debian's Abseil includes <ciso646>, which has a #warning.
]

def _joined(name, srcs):
    """Makes one translation unit of a target's sources, unless --define=units=separate is given.

    Most of a file's compile time goes into its headers, which are then read only once.
    """
    sources = [src for src in srcs if src.endswith(".cc")]
    if len(sources) < 2:
        return srcs
    native.genrule(
        name = name + "_joined",
        srcs = sources,
        outs = [name + "_joined.cc"],
        cmd = """awk 'FNR == 1 { printf "#line 1 \\"%s\\"\\n", FILENAME } 1' $(SRCS) >$@""",
    )
    return select({
        "//tools/bazel:separate_units": srcs,
        "//conditions:default": [name + "_joined.cc"] + [src for src in srcs if src not in sources],
    })

def hawser_library(name, srcs = [], **kwargs):
    native.cc_library(name = name, srcs = _joined(name, srcs), copts = _COPTS, **kwargs)

def hawser_binary(name, srcs = [], **kwargs):
    native.cc_binary(name = name, srcs = _joined(name, srcs), copts = _COPTS, **kwargs)

def hawser_test(name, deps, size = "small", **kwargs):
    """A GoogleTest program, from NAME.cc unless `srcs` says otherwise."""
    native.cc_test(
        name = name,
        srcs = _joined(name, kwargs.pop("srcs", [name + ".cc"])),
        size = size,
        copts = _COPTS + ["-O0"],  # Optimizing a test takes longer than running it.
        deps = deps + ["//test:suppressions", "@system//:gtest"],
        **kwargs
    )

def hawser_fuzzer(name, deps):
    """A libFuzzer program, from NAME.cc. It links only with --config=fuzz; see tools/fuzz."""
    hawser_binary(
        name = name,
        testonly = True,
        srcs = [name + ".cc"],
        linkopts = ["-fsanitize=fuzzer"],
        tags = ["manual"],
        deps = deps + ["//test/fuzz"],
    )

def grpc_library(name, src, path, imports = [], **kwargs):
    """Generates NAME_proto (messages, free of gRPC) and NAME_grpc (services).

    Args:
      name: The prefix of both targets.
      src: The .proto file.
      path: The path by which it is imported, without ".proto".
      imports: The names of the other grpc_library targets of this package that it imports.
      **kwargs: Passed to both libraries.
    """
    native.filegroup(name = name + "_source", srcs = [src] + [i + "_source" for i in imports])
    native.genrule(
        name = name + "_generate",
        srcs = [src] + [i + "_source" for i in imports],
        outs = [path + suffix for suffix in [".pb.h", ".pb.cc", ".grpc.pb.h", ".grpc.pb.cc"]],
        cmd = ("src=$(location {src}); protoc -I$${{src%{path}.proto}} --cpp_out=$(RULEDIR) " +
               "--grpc_out=$(RULEDIR) --plugin=protoc-gen-grpc=$$(command -v grpc_cpp_plugin) " +
               "{path}.proto").format(src = src, path = path),
    )
    native.cc_library(
        name = name + "_proto",
        srcs = [path + ".pb.cc"],
        hdrs = [path + ".pb.h"],
        includes = ["."],
        deps = [i + "_proto" for i in imports] + ["@system//:protobuf"],
        **kwargs
    )
    native.cc_library(
        name = name + "_grpc",
        srcs = [path + ".grpc.pb.cc"],
        hdrs = [path + ".grpc.pb.h"],
        deps = [name + "_proto", "@system//:grpc"],
        **kwargs
    )
