#include "base/hash_kernel.h"

#include <errno.h>
#include <sys/random.h>

RM_DEFINE_HASHES(rm_hashes_plain)

static const rm_hashes *hashes_for(size_t size)
{
#ifdef RM_X86
    const rm_cpu_level level = size > XXH3_MIDSIZE_MAX ? rm_cpu() : RM_CPU_PLAIN;

    if (level != RM_CPU_PLAIN)
        return level == RM_CPU_AVX512 ? &rm_hashes_avx512 : &rm_hashes_avx2;
#endif
    (void)size;
    return &rm_hashes_plain;
}

uint64_t rm_checksum(rowmill_bytes bytes)
{
    return hashes_for(bytes.size)->narrow(bytes);
}

rm_wide_hash rm_wide_hash_of(rowmill_bytes bytes)
{
    return hashes_for(bytes.size)->wide(bytes);
}

uint64_t rm_random_id(void)
{
    uint64_t id = 0;

    /* Requests of up to 256 bytes are never cut short. */
    while (getrandom(&id, sizeof id, 0) < 0 && errno == EINTR)
        continue;
    return id;
}
