#include "base/cpu.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

static rm_cpu_level supported(void)
{
#ifdef RM_X86
    if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("bmi2") ||
        !__builtin_cpu_supports("pclmul"))
        return RM_CPU_PLAIN;
    if (__builtin_cpu_supports("avx512vbmi2") && __builtin_cpu_supports("avx512vbmi") &&
        __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vl") &&
        __builtin_cpu_supports("avx512dq"))
        return RM_CPU_AVX512;
    return RM_CPU_AVX2;
#else
    return RM_CPU_PLAIN;
#endif
}

static rm_cpu_level detect(void)
{
    const char *cap = getenv("ROWMILL_SIMD");
    const rm_cpu_level level = supported();

    if (cap && strcmp(cap, "plain") == 0)
        return RM_CPU_PLAIN;
    if (cap && strcmp(cap, "avx2") == 0 && level > RM_CPU_AVX2)
        return RM_CPU_AVX2;
    return level;
}

rm_cpu_level rm_cpu(void)
{
    static atomic_int known = -1;
    int level = atomic_load_explicit(&known, memory_order_relaxed);

    if (level < 0) {
        level = (int)detect();
        atomic_store_explicit(&known, level, memory_order_relaxed);
    }
    return (rm_cpu_level)level;
}

bool rm_cpu_moves_bits(void)
{
#ifdef RM_X86
    return rm_cpu() != RM_CPU_PLAIN && !__builtin_cpu_is("amdfam15h") &&
           !__builtin_cpu_is("amdfam17h");
#else
    return false;
#endif
}
