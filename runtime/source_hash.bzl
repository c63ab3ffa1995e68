"""Hashes the sources of C++ libraries, and of all the project's libraries that they use."""

_Sources = provider("The source files of a library and of its dependencies.", fields = ["files"])

def _collect_sources(_target, ctx):
    if ctx.rule.kind != "cc_library" or ctx.label.package.startswith("third_party"):
        return [_Sources(files = depset())]
    own = ctx.rule.files.srcs + ctx.rule.files.hdrs + ctx.rule.files.textual_hdrs
    return [_Sources(files = depset(own, transitive = [dep[_Sources].files for dep in ctx.rule.attr.deps]))]

_sources = aspect(_collect_sources, attr_aspects = ["deps"])

def _source_hash(ctx):
    files = depset(transitive = [library[_Sources].files for library in ctx.attr.libraries])
    ctx.actions.run_shell(
        inputs = files,
        outputs = [ctx.outputs.out],
        arguments = [ctx.actions.args().add(ctx.outputs.out).add_all(files)],
        command = """out=$1; shift; printf '"%.32s"\\n' "$(cat "$@" | sha256sum)" > "$out" """,
        use_default_shell_env = True,
    )
    return [DefaultInfo(runfiles = ctx.runfiles([ctx.outputs.out], transitive_files = files))]

source_hash = rule(
    _source_hash,
    doc = "Writes the hash to `out` as a C++ string literal. Its runfiles are that file and the sources.",
    attrs = {
        "libraries": attr.label_list(aspects = [_sources]),
        "out": attr.output(),
    },
)
