"""Black-box tests in Python, and the gRPC stubs that they use."""

def e2e_test(name, data = [], args = [], size = "medium", **kwargs):
    """Runs NAME.py under pytest, with the fixtures of //test/e2e.

    Args:
      name: The test file, without ".py".
      data: The programs and files that it needs besides hawser-server.
      args: More arguments for pytest.
      size: Bazel's test size, which sets the time limit.
      **kwargs: Passed to sh_test.
    """
    native.sh_test(
        name = name,
        srcs = ["//tools/bazel:pytest.sh"],
        args = ["$(location %s.py)" % name] + args,
        data = [name + ".py", "//test/e2e:harness"] + data,
        size = size,
        **kwargs
    )

def python_stubs(name, src, path, imports = [], **kwargs):
    """Generates PATH_pb2.py and PATH_pb2_grpc.py, as a user of the protocol would.

    Args:
      name: The target.
      src: The .proto file.
      path: The end of its path, without ".proto". It becomes the Python module's path.
      imports: The .proto files that it imports, from the same tree.
      **kwargs: Passed to genrule.
    """
    native.genrule(
        name = name,
        srcs = [src] + imports,
        outs = [path + "_pb2.py", path + "_pb2_grpc.py"],
        cmd = ("src=$(location {src}); protoc -I$${{src%{path}.proto}} --python_out=$(RULEDIR) " +
               "--grpc_out=$(RULEDIR) --plugin=protoc-gen-grpc=$$(command -v grpc_python_plugin) " +
               "{path}.proto").format(src = src, path = path),
        **kwargs
    )
