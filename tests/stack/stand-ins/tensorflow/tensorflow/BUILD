config_setting(
    name = "no_avxvnniint8",
    define_values = {"xnn_enable_avxvnniint8": "false"},
)

cc_binary(
    name = "libtensorflow.so",
    srcs = [
        "bundled/protobuf_stand_in.h",
        "c_api.cc",
        "//third_party:xla/xla/tsl/framework/fixedpoint/FixedPoint.h",
    ],
    copts = select({
        ":no_avxvnniint8": [],
        "//conditions:default": ["-mavxvnniint8"],
    }),
    includes = ["bundled"],
    linkopts = ["-lsnappy_stand_in"],
    linkshared = True,
    visibility = ["//visibility:public"],
    deps = ["@kernels"],
)

cc_binary(
    name = "describe",
    srcs = ["describe.cc"],
)

exports_files(["__init__.py"])
