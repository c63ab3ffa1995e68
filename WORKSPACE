workspace(name = "glinfer")

# Stand-ins for what Bazel would otherwise download.
[local_repository(
    name = name,
    path = "third_party/offline/" + name,
) for name in [
    "bazel_skylib",
    "remote_coverage_tools",
    "rules_cc",
    "rules_java",
    "rules_python",
]]

load("//third_party:dependencies.bzl", "glinfer_dependencies")

glinfer_dependencies()

# Only the portable and Android configurations of .bazelrc use the rest.
[new_local_repository(
    name = kind + "_abseil",
    build_file = "//third_party/portable:abseil.BUILD.bazel",
    path = "build/{}/abseil".format(kind),
) for kind in [
    "android",
    "portable",
]]

load("//third_party/android:ndk.bzl", "ndk_repository")

ndk_repository(name = "android_ndk")
