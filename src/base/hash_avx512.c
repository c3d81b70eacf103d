/* The build gives this file the compiler's flags for its instructions. */
#include "base/hash_kernel.h"

#ifdef RM_X86
RM_DEFINE_HASHES(rm_hashes_avx512)
#endif
