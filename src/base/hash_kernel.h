/* XXH3 from its header, which picks its vector width by the flags that a file is compiled with. */
#ifndef RM_BASE_HASH_KERNEL_H
#define RM_BASE_HASH_KERNEL_H

#include "base/cpu.h"
#include "base/hash.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

typedef struct rm_hashes {
    uint64_t (*narrow)(rowmill_bytes bytes);
    rm_wide_hash (*wide)(rowmill_bytes bytes);
} rm_hashes;

extern const rm_hashes rm_hashes_plain, rm_hashes_avx2, rm_hashes_avx512;

#define RM_DEFINE_HASHES(name)                                           \
    static uint64_t narrow(rowmill_bytes bytes)                          \
    {                                                                    \
        return XXH3_64bits(bytes.data, bytes.size);                      \
    }                                                                    \
    static rm_wide_hash wide(rowmill_bytes bytes)                        \
    {                                                                    \
        const XXH128_hash_t hash = XXH3_128bits(bytes.data, bytes.size); \
        return (rm_wide_hash){hash.low64, hash.high64};                  \
    }                                                                    \
    const rm_hashes name = {narrow, wide};

#endif
