/* Which instructions this processor has, and functions compiled once for each set. */
#ifndef RM_BASE_CPU_H
#define RM_BASE_CPU_H

#include <stdbool.h>

typedef enum rm_cpu_level { RM_CPU_PLAIN, RM_CPU_AVX2, RM_CPU_AVX512 } rm_cpu_level;

/* The best level available, capped by $ROWMILL_SIMD (plain, avx2 or avx512). */
rm_cpu_level rm_cpu(void);
/* Whether PEXT and PDEP are there, and quick: AMD's took hundreds of cycles before Zen 3. */
bool rm_cpu_moves_bits(void);

#ifdef __x86_64__
#define RM_X86 1
#include <immintrin.h>
#define RM_TARGET_AVX2 __attribute__((target("avx2,bmi,bmi2,popcnt,pclmul")))
#define RM_TARGET_AVX512                                                           \
    __attribute__((target("avx2,bmi,bmi2,popcnt,pclmul,avx512f,avx512bw,avx512vl," \
                          "avx512dq,avx512vbmi,avx512vbmi2")))
#else
#define RM_TARGET_AVX2
#define RM_TARGET_AVX512
#endif

/* Defines the static function `name` from the RM_INLINE function `name_body`, which the compiler
 * vectorises once per level. `result` is `return`, or empty for a void function. */
#define RM_VECTORISED(type, result, name, parameters, arguments) \
    RM_TARGET_AVX512 static type name##_avx512 parameters        \
    {                                                            \
        result name##_body arguments;                            \
    }                                                            \
    RM_TARGET_AVX2 static type name##_avx2 parameters            \
    {                                                            \
        result name##_body arguments;                            \
    }                                                            \
    static type name parameters                                  \
    {                                                            \
        const rm_cpu_level level = rm_cpu();                     \
        result level == RM_CPU_AVX512 ? name##_avx512 arguments  \
        : level == RM_CPU_AVX2        ? name##_avx2 arguments    \
                                      : name##_body arguments;          \
    }

#endif
