# It calls the compiler itself, as ops-blas and catlass do. Like ascend-transformer-boost's, its rules name no header.
FLAGS = -x asc --npu-arch=dav-2201 -Iinclude

build/libblas.so: $(patsubst src/%.asc,build/%.o,$(wildcard src/*.asc))
	bisheng -shared $^ -o $@

build/%.o: src/%.asc
	@mkdir -p build
	bisheng $(FLAGS) -c $< -o $@
