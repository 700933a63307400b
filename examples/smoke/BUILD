# Links a program against the ops as they were built for each chip, and runs it.
build_step(
    command="""
        c++ main.cpp -L ../ops/add/op_api/lib -L ../ops/scale/op_api/lib -ladd -lscale -o smoke
        LD_LIBRARY_PATH=../ops/add/op_api/lib:../ops/scale/op_api/lib ./smoke > result.txt
    """,
    sources=["main.cpp"],
    outputs=["result.txt"],
    dependencies=["ops/add", "ops/scale"],
    chips=["A2", "A3"],
)
