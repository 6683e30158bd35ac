"""Everything that Hawser builds against. tools/packages.txt names the Debian packages."""

load(":offline.bzl", "offline_repositories")
load(":system.bzl", "system_repository")

def hawser_dependencies(name = None):
    """Call this from the WORKSPACE of any project that uses Hawser.

    Args:
      name: Unused.
    """
    offline_repositories()
    system_repository(
        name = "system",
        files = {
            "dygraph.min.js": "/usr/share/javascript/dygraphs/dygraph.min.js",
            "grpc/health/v1/health.proto": "/usr/share/grpc-proto/grpc/health/v1/health.proto",
            "grpc/reflection/v1alpha/reflection.proto": "/usr/share/grpc-proto/grpc/reflection/v1alpha/reflection.proto",
        },
        libraries = {
            "absl": [
                "absl_cleanup",
                "absl_flat_hash_map",
                "absl_flat_hash_set",
                "absl_random_random",
                "absl_statusor",
                "absl_strings",
                "absl_synchronization",
                "-pthread",
            ],
            "benchmark": ["benchmark"],
            "boost": ["-pthread"],  # Asio and Beast are headers alone.
            "cjose": ["-lcjose"],
            "cli11": ["CLI11"],
            "curl": ["-lcurl"],
            "fmt": ["fmt"],
            "grpc": ["grpc++"],
            # Nothing names a symbol of this library: it registers itself when it is loaded.
            "grpc_reflection": ["-Wl,--push-state,--no-as-needed,-lgrpc++_reflection,--pop-state"],
            "gtest": ["gmock_main"],
            "json": ["nlohmann_json"],
            "hiredis": ["-lhiredis"],
            "nghttp2": ["-lnghttp2"],
            "openssl": ["openssl"],
            "prometheus": ["prometheus-cpp-core"],
            "protobuf": ["protobuf"],
            "re2": ["re2"],
            "spdlog": ["spdlog"],
            "tcmalloc": ["-Wl,--push-state,--no-as-needed,-ltcmalloc_minimal,--pop-state"],
            "toml": ["tomlplusplus"],
        },
    )
