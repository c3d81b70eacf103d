/* The input is a layout, and after a form feed an update of it. */
#include "scratch_home.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const rowmill_bytes text = rm_bytes((const char *)data, size);
    const char *feed = size ? memchr(text.data, '\f', size) : NULL;
    const size_t first = feed ? (size_t)(feed - text.data) : size;
    rm_runtime runtime;
    rowmill_error err;
    rm_table table;

    open_home(&runtime);
    REQUIRE(rm_table_open(&runtime, "t", &table, &err) == ROWMILL_OK);
    if (rm_table_create_from_json(&table, rm_bytes(text.data, first), NULL, 0, &err) ==
            ROWMILL_OK &&
        feed)
        rm_table_update_from_json(&table, rm_bytes_from(text, first + 1), NULL, false, &err);
    rm_table_close(&table);
    check_and_remove_home(&runtime);
    return 0;
}
