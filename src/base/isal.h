/* ISA-L, which is loaded on first use. */
#ifndef RM_BASE_ISAL_H
#define RM_BASE_ISAL_H

#include "base/library.h"

#include <isa-l/crc.h>
#include <isa-l/igzip_lib.h>

#define RM_ISAL_FUNCTIONS(X)       \
    X(isal_inflate_init)           \
    X(isal_inflate)                \
    X(isal_deflate_stateless_init) \
    X(isal_deflate_stateless)      \
    X(crc32_gzip_refl)

typedef struct rm_isal_functions {
    RM_ISAL_FUNCTIONS(RM_SYMBOL_FIELD)
} rm_isal_functions;

/* Set once either function below has succeeded. */
extern rm_isal_functions rm_isal;

rowmill_status rm_isal_load(rowmill_error *err);
/* Readies `state` for a stream with this wrapping, such as ISAL_GZIP. */
rowmill_status rm_inflate_start(struct inflate_state *state, unsigned wrapping, rowmill_error *err);

#endif
