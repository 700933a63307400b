test_step(
    name="tiling",
    command="c++ -std=c++17 -I../common tiling_test.cpp -o tiling_test && ./tiling_test",
    sources=["tiling_test.cpp"],
    dependencies=["common:headers"],
)

python_sources(name="lib")

# No dependencies are declared: tk follows the imports.
python_tests(name="golden")
