/* Any text as what commands take: a condition, a table's name, a size and an entity id. Also as an
 * import descriptor. */
#include "memory_file.h"
#include "scratch_home.h"

#include "base/number.h"
#include "engine/condition.h"
#include "shell/bulk_import.h"
#include "store/entity.h"

static const char *const key_clauses[] = {"ROW KEY FORMAT (a STRING, b INT, c LONG)",
                                          "ROW KEY FORMAT RAW", "ROW KEY FORMAT HASHED", ""};
static rm_layout *layouts[RM_COUNT(key_clauses)];

static void make_layouts(void)
{
    for (size_t k = 0; k < RM_COUNT(key_clauses); k++) {
        const rm_path script = rm_path_of("CREATE TABLE t %s WITH LOCALITY GROUP g (FAMILY f (a "
                                          "\"int\"), MAP TYPE FAMILY m \"string\");",
                                          key_clauses[k]);
        rm_buffer printed = {0};
        rm_snapshot *snapshot;
        rm_runtime runtime;
        rowmill_error err;
        rm_shell shell;
        rm_table table;

        open_home(&runtime);
        REQUIRE(rm_shell_start(&shell, &runtime, NULL, &printed, &err) == ROWMILL_OK &&
                rm_shell_run(&shell, &(rm_script){.text = rm_text(script.text)}, &err) ==
                    ROWMILL_OK &&
                rm_table_open(&runtime, "t", &table, &err) == ROWMILL_OK &&
                rm_table_snapshot(&table, &snapshot, &err) == ROWMILL_OK);
        layouts[k] = rm_layout_hold(snapshot->layout);
        rm_snapshot_release(snapshot);
        rm_table_close(&table);
        rm_buffer_free(&printed);
        check_and_remove_home(&runtime);
    }
}

/* An id that can be read comes back from its spelling. */
static void try_entity(const rm_layout *layout, const char *text, rm_arena *arena)
{
    rm_buffer spelling = {0};
    rowmill_bytes key, again;
    rowmill_error err;

    if (rm_entity_parse(layout, text, arena, &key, &err) != ROWMILL_OK)
        return;
    REQUIRE(rm_put_entity(&spelling, layout, key, arena, &err) == ROWMILL_OK);
    text = rm_arena_copy(arena, rm_buffer_bytes(&spelling));
    REQUIRE(rm_entity_parse(layout, text, arena, &again, &err) == ROWMILL_OK &&
            rm_equal(key, again));
    rm_buffer_free(&spelling);
}

static void try_descriptor(const char *path, rm_arena *arena)
{
    rm_runtime runtime = {.env = rm_local_env()};
    rm_table table = {.runtime = &runtime};
    rowmill_error err;

    rm_bulk_read_descriptor(&(rm_bulk_import){.table = &table, .layout = *layouts, .arena = arena},
                            path, &err);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = strndup((const char *)data, size);
    rm_condition condition;
    const char **columns;
    rm_arena arena = {0};
    rm_table_name name;
    rowmill_error err;
    size_t count;

    REQUIRE(text);
    if (!*layouts)
        make_layouts();
    if (rm_condition_parse(text, &arena, &condition, &err) == ROWMILL_OK)
        for (rm_type type = RM_TYPE_NULL; type <= RM_TYPE_AVRO; type++)
            rm_condition_bind(&condition, type, &err);
    if (rm_table_name_parse(text, &name, &err) == ROWMILL_OK && name.columns)
        rm_table_name_columns(&name, &arena, &columns, &count, &err);
    rm_parse_size(text, &count);
    for (size_t k = 0; k < RM_COUNT(layouts); k++)
        try_entity(layouts[k], text, &arena);
    try_descriptor(memory_file(data, size).text, &arena);
    rm_arena_free(&arena);
    free(text);
    return 0;
}
