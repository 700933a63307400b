#include <cstdio>
#include <cstdlib>

extern "C" void add(const float* x, const float* y, float* out, std::size_t count);
extern "C" void scale(float* x, float factor, std::size_t count);

int main() {
    const std::size_t count = 100;  // Not a multiple of the tile, so the tail runs too.
    float x[count], out[count], sum = 0;
    for (std::size_t i = 0; i < count; ++i) x[i] = i + 1;
    add(x, x, out, count);
    scale(out, 0.5f, count);
    for (float value : out) sum += value;
    std::printf("%s: sum of (x + x) * 0.5 for x = 1..100 is %g\n", std::getenv("TK_CHIP"), sum);
    return sum == 5050 ? 0 : 1;
}
