#include "base/isal.h"

#include "base/bytes.h"

#include <pthread.h>

#define LIBRARY "libisal.so.2"

rm_isal_functions rm_isal;
static rowmill_error failure;

static void load(void)
{
#define SYMBOL(name) RM_SYMBOL_IN(rm_isal, name)
    static const rm_symbol symbols[] = {RM_ISAL_FUNCTIONS(SYMBOL)};

    rm_library_load(LIBRARY, symbols, RM_COUNT(symbols), &failure);
}

rowmill_status rm_isal_load(rowmill_error *err)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    pthread_once(&once, load);
    return failure.status == ROWMILL_OK
               ? ROWMILL_OK
               : rm_fail(err, ROWMILL_IO, "compressed data needs the package libisal2: %s",
                         failure.message);
}

rowmill_status rm_inflate_start(struct inflate_state *state, unsigned wrapping, rowmill_error *err)
{
    RM_TRY(rm_isal_load(err));
    rm_isal.isal_inflate_init(state);
    state->crc_flag = wrapping;
    return ROWMILL_OK;
}
