/* Parts for the tests of clusters. They read the fields of tests/python/engines.py's orders. */
#include <rowmill/module.h>

#include <stdio.h>
#include <unistd.h>

enum { SHOP, EMAIL };

static rowmill_status emit_email(rowmill_task *task)
{
    rowmill_count(task, "EMAILS", 1);
    return rowmill_emit(task, rowmill_get(task, SHOP), rowmill_get(task, EMAIL));
}

/* Takes away the files -Dgone.0 and -Dgone.1, which later stages must then do without. */
static rowmill_status remove_files(rowmill_task *task)
{
    unlink(rowmill_setting(task, "gone.0", ""));
    unlink(rowmill_setting(task, "gone.1", ""));
    return ROWMILL_OK;
}

/* Its answer depends on the order of the values. */
static rowmill_status emit_first(rowmill_task *task)
{
    rowmill_value first;

    rowmill_next_value(task, &first);
    return rowmill_emit(task, task->key, first);
}

static rowmill_status emit_town(rowmill_task *task)
{
    rowmill_value town;

    return rowmill_lookup_as(task, rowmill_open_store(task, "towns"), task->key, ROWMILL_STRING,
                             &town)
               ? rowmill_emit(task, task->key, town)
               : ROWMILL_OK;
}

static rowmill_status put_email(rowmill_task *task)
{
    const rowmill_value shop = rowmill_get(task, SHOP);

    return rowmill_put_cell_at(task, (rowmill_key){&shop, 1}, "info:email", 5,
                               rowmill_get(task, EMAIL));
}

static rowmill_status put_first(rowmill_task *task)
{
    rowmill_value first;

    rowmill_next_value(task, &first);
    return rowmill_put_cell_at(task, (rowmill_key){&task->key, 1}, "info:email", 9, first);
}

/* At a key whose first two letters are in -Dat, makes a file in the folder -Dgate, and waits for
 * that to hold one called "open". */
static rowmill_status copy_at_gate(rowmill_task *task)
{
    const rowmill_bytes id = rowmill_entity_of_row(task).components->text;
    const char *gate = rowmill_setting(task, "gate", ""), *at = rowmill_setting(task, "at", "?");
    char path[4096];

    snprintf(path, sizeof path, "%.2s", id.data);
    if (strstr(at, path)) {
        snprintf(path, sizeof path, "%s/%d", gate, (int)getpid());
        fclose(fopen(path, "w"));
        snprintf(path, sizeof path, "%s/open", gate);
        while (access(path, F_OK) != 0)
            usleep(10000);
    }
    rowmill_count(task, "COPIES", 1);
    return rowmill_put(task, rowmill_get(task, EMAIL));
}

static rowmill_status emit_libraries(rowmill_task *task)
{
    FILE *maps = fopen("/proc/self/maps", "r");
    char line[4096];

    while (fgets(line, sizeof line, maps))
        if (strstr(line, " r-xp ") && strchr(line, '/'))
            rowmill_emit(task, rowmill_string(strtok(strchr(line, '/'), "\n")), rowmill_string(""));
    fclose(maps);
    return ROWMILL_OK;
}

static rowmill_status find_word(rowmill_task *task, rowmill_part *part)
{
    part->context = (void *)rowmill_file(task, rowmill_setting(task, "word", ""));
    return part->context ? ROWMILL_OK : ROWMILL_NO_MEMORY;
}

/* Files each key under the text of the file -Dword. */
static rowmill_status emit_word(rowmill_task *task)
{
    FILE *file = fopen(task->context, "r");
    char word[64] = "";
    const bool is_read = file && fgets(word, sizeof word, file);

    if (file)
        fclose(file);
    return is_read ? rowmill_emit(task, rowmill_string(word), task->key)
                   : rowmill_fail(task, "there is no word");
}

#define READS .inputs = ROWMILL_NAMES("shop", "email")
#define EMITS .key_schema = "string", .value_schema = "string"

ROWMILL_MODULE({ROWMILL_MAPPER, .name = "emails", READS, EMITS, .run = emit_email,
                .cleanup = remove_files},
               {ROWMILL_REDUCER, .name = "first", .run = emit_first},
               {ROWMILL_REDUCER, .name = "town", .stores = ROWMILL_STORES({.name = "towns"}),
                .run = emit_town},
               {ROWMILL_REDUCER, .name = "word", EMITS, .configure = find_word, .run = emit_word},
               {ROWMILL_TABLE_REDUCER, .name = "store", .run = put_first},
               {ROWMILL_PIVOTER, .name = "pivot", READS, .run = put_email},
               {ROWMILL_PRODUCER, .name = "gated", READS, .output = "derived:copy",
                .value_schema = "string", .run = copy_at_gate},
               {ROWMILL_LOCAL, .name = "libraries", EMITS, .run = emit_libraries});
