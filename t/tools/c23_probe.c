/* Uses each C23 feature that the sources require. meson.build and ./dev test compilers with it. */
#include <stdckdint.h>

enum ProbeKind : unsigned char { PROBE_KIND };

constexpr int BYTE_COUNT = 1;
constexpr double SCALE = 0.5;

static const double scales[BYTE_COUNT] = {SCALE};
static const unsigned char bytes[BYTE_COUNT] = {
#embed "c23_probe.c" limit(1)
};

[[nodiscard]] static bool has_addition_overflow(const unsigned char *addend)
{
    typeof(+PROBE_KIND) sum;
    return addend != nullptr && ckd_add(&sum, *addend, BYTE_COUNT);
}

int main(void)
{
    return has_addition_overflow(bytes) || scales[0] > 1;
}
