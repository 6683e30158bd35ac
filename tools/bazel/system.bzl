"""A repository of the libraries and files that are installed on this machine."""

_LIBRARY = """
cc_library(
    name = {name},
    defines = {defines},
    includes = {includes},
    linkopts = {linkopts},
)
"""

def _pkg_config(ctx, option, modules):
    if not modules:
        return []
    result = ctx.execute(["pkg-config", option] + modules)
    if result.return_code != 0:
        fail("pkg-config cannot find %s. Run tools/build, which installs it.\n%s" %
             (", ".join(modules), result.stderr))
    return [flag for flag in result.stdout.strip().split(" ") if flag]

def _library(ctx, name, parts):
    modules = [part for part in parts if not part.startswith("-")]
    cflags = _pkg_config(ctx, "--cflags", modules)
    includes = []
    for flag in cflags:
        if flag.startswith("-I"):
            includes.append("%s_include_%d" % (name, len(includes)))
            ctx.symlink(flag[2:], includes[-1])
    return _LIBRARY.format(
        name = repr(name),
        defines = repr(depset([flag[2:] for flag in cflags if flag.startswith("-D")]).to_list()),
        includes = repr(includes),
        linkopts = repr(
            _pkg_config(ctx, "--libs", modules) + [part for part in parts if part.startswith("-")],
        ),
    )

def _system_repository(ctx):
    build = ['package(default_visibility = ["//visibility:public"])\n']
    build += [_library(ctx, name, parts) for name, parts in ctx.attr.libraries.items()]
    for name, path in ctx.attr.files.items():
        ctx.symlink(path, name)
    build.append("exports_files(%r)\n" % ctx.attr.files.keys())
    ctx.file("BUILD.bazel", "".join(build))

system_repository = repository_rule(
    implementation = _system_repository,
    attrs = {
        "files": attr.string_dict(doc = "Label to absolute path."),
        "libraries": attr.string_list_dict(doc = "Label to pkg-config modules and -l flags."),
    },
    environ = ["PKG_CONFIG_PATH"],
    local = True,
)
