/* Damage to any file of a table gives an error that names the file, or the right answer; and check
 * finds it wherever it could matter. */
#include "support/scenes.h"

#include "store/check.h"

#define SMALL_FILE 4096

/* A table, and what reads of it should give. */
typedef struct patient {
    memory_fs *fs;
    rowmill_store *store;
    rm_arena arena;
    rm_listing files;
    const char *newest; /* of its records */
    rm_buffer now, then, found;
} patient;

static const rowmill_request all = {.size = sizeof all, .max_versions = ROWMILL_ALL_VERSIONS},
                             earlier = {.size = sizeof earlier, .as_of_commit = 3};

static bool ends_with(const char *name, const char *suffix)
{
    return strchr(name, '.') && strcmp(strchr(name, '.'), suffix) == 0;
}

/* Two checkpoints with records after each, and segments both in files and in records. */
static int admit(void **state)
{
    static const scene_action history[] = {act_import_small, act_compact, act_produce, act_delete,
                                           act_put};
    static patient self;

    self = (patient){.fs = memory_fs_new()};
    scene_set_up(self.fs);
    for (size_t h = 0; h < RM_COUNT(history); h++)
        assert_ok(scene_play(self.fs, history[h]));
    self.store = open_store(self.fs, 1);
    assert_ok(dump_table(self.store, "t", &all, true, &self.now));
    assert_ok(dump_table(self.store, "t", &earlier, true, &self.then));
    assert_ok(rm_fs_list(&self.fs->env, TABLE_FOLDER, &self.arena, &self.files, ERR));
    for (size_t f = 0; f < self.files.count; f++)
        self.newest = ends_with(self.files.names[f], ".log") ? self.files.names[f] : self.newest;
    *state = &self;
    return 0;
}

static int discharge(void **state)
{
    patient *self = *state;

    rowmill_store_close(self->store);
    memory_fs_free(self->fs);
    rm_arena_free(&self->arena);
    rm_buffer_free(&self->now);
    rm_buffer_free(&self->then);
    rm_buffer_free(&self->found);
    return unit_show_context(state);
}

static rm_buffer *bytes_of(const patient *self, const char *name)
{
    return memory_fs_bytes(self->fs, rm_path_of(TABLE_FOLDER "/%s", name).text);
}

static void assert_names(rowmill_status status, const char *name)
{
    assert_fails(status, status == ROWMILL_UNSUPPORTED ? status : ROWMILL_CORRUPT, name);
}

static void assert_right_or_refused(patient *self, const rowmill_request *request,
                                    const rm_buffer *right, const char *name)
{
    const rowmill_status status = dump_table(self->store, "t", request, true, &self->found);

    if (status == ROWMILL_OK)
        assert_same_lines(&self->found, right);
    else
        assert_names(status, name);
}

/* The way of the command, which does not need a table that opens. */
static rowmill_status check(const patient *self)
{
    rm_table table;

    assert_ok(rm_table_open(&self->store->runtime, "t", &table, ERR));
    const rowmill_status status = rm_check_table(&table, ERR);
    rm_table_close(&table);
    return status;
}

static void examine(patient *self, const char *name)
{
    assert_right_or_refused(self, &all, &self->now, name);
    assert_right_or_refused(self, &earlier, &self->then, name);
    if (strchr(name, '.'))
        assert_names(check(self), name);
    else
        assert_ok(check(self));
}

/* Each byte of a small file; of a large one, those at its ends and some between. */
static size_t next_offset(size_t at, size_t size, unit_random *random)
{
    enum { HEAD = 64, TAIL = 160 };

    if (size <= SMALL_FILE || at < HEAD || at + TAIL >= size)
        return at + 1;
    at += 1 + unit_random_below(random, size / 16 / unit_effort() + 1);
    return RM_MIN(at, size - TAIL);
}

static void test_flipped_bytes(void **state)
{
    patient *self = *state;
    unit_random random = unit_random_start();

    for (size_t f = 0; f < self->files.count; f++) {
        rm_buffer *bytes = bytes_of(self, self->files.names[f]);
        for (size_t at = 0; at < bytes->size; at = next_offset(at, bytes->size, &random)) {
            const char flip = (char)(1 << unit_random_below(&random, 8));
            unit_context("%s, byte %zu", self->files.names[f], at);
            bytes->data[at] ^= flip;
            examine(self, self->files.names[f]);
            bytes->data[at] ^= flip;
        }
    }
}

static void test_wrong_lengths(void **state)
{
    patient *self = *state;

    for (size_t f = 0; f < self->files.count; f++) {
        rm_buffer *bytes = bytes_of(self, self->files.names[f]);
        const size_t size = bytes->size, lengths[] = {0, 7, 8, 15, size / 2, size - 1, size + 1};

        rm_put_byte(bytes, 0);
        for (size_t l = 0; size && l < RM_COUNT(lengths); l++) {
            unit_context("%s, %zu bytes", self->files.names[f], lengths[l]);
            bytes->size = RM_MIN(lengths[l], size + 1);
            examine(self, self->files.names[f]);
        }
        bytes->size = size;
    }
}

static void move_file(const patient *self, const char *name, bool away)
{
    const rm_path path = rm_path_of(TABLE_FOLDER "/%s", name),
                  aside = rm_path_of(MEMORY_ROOT "/%s", name);

    assert_ok(rm_fs_rename(&self->fs->env, away ? path.text : aside.text,
                           away ? aside.text : path.text, ERR));
}

/* The loss of the newest record cannot be told from a commit that was never made. */
static void test_missing_files(void **state)
{
    patient *self = *state;

    for (size_t f = 0; f < self->files.count; f++) {
        const char *name = self->files.names[f];
        if (name == self->newest)
            continue;
        unit_context("%s", name);
        move_file(self, name, true);
        examine(self, name);
        move_file(self, name, false);
    }
}

/* A write into the gap would fork the table's history. */
static void test_several_missing_records(void **state)
{
    patient *self = *state;
    rowmill_table *table;

    assert_string_equal(self->newest, "000000000009.log");
    move_file(self, "000000000007.log", true);
    move_file(self, "000000000008.log", true);
    assert_fails(check(self), ROWMILL_CORRUPT, "000000000007.log");
    assert_fails(rowmill_table_open(self->store, "t", &table, ERR), ROWMILL_CORRUPT,
                 "000000000007.log");
}

static void test_newer_format(void **state)
{
    patient *self = *state;

    for (size_t f = 0; f < self->files.count; f++) {
        const char *name = self->files.names[f];
        if (!strchr(name, '.'))
            continue;
        unit_context("%s", name);
        bytes_of(self, name)->data[RM_HEADER_SIZE - 2]++;
        assert_fails(check(self), ROWMILL_UNSUPPORTED, name);
        assert_non_null(strstr(test_error.message, "newer Rowmill"));
        examine(self, name);
        bytes_of(self, name)->data[RM_HEADER_SIZE - 2]--;
    }
}

/* Neither may turn damage into a loss: once the file is restored, all is there. */
static void test_upkeep_of_a_damaged_table(void **state)
{
    patient *self = *state;

    for (size_t f = 0; f < self->files.count; f++) {
        const rm_path path = rm_path_of(TABLE_FOLDER "/%s", self->files.names[f]);
        memory_fs *fs = memory_fs_copy(self->fs);
        rowmill_store *store = open_store(fs, 1);
        rm_buffer *bytes = memory_fs_bytes(fs, path.text);

        unit_context("%s", path.text);
        for (size_t at = 0; at < bytes->size; at += 50)
            bytes->data[at] ^= 1;
        fs->now += 2 * RM_DEFAULT_HISTORY_MS;
        const rowmill_status status = act_compact(store);
        if (status != ROWMILL_OK)
            assert_names(status, self->files.names[f]);
        for (size_t at = 0; at < bytes->size; at += 50)
            bytes->data[at] ^= 1;
        assert_ok(dump_table(store, "t", &all, true, &self->found));
        assert_same_lines(&self->found, &self->now);
        rowmill_store_close(store);
        memory_fs_free(fs);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(test_flipped_bytes, admit, discharge),
        cmocka_unit_test_setup_teardown(test_wrong_lengths, admit, discharge),
        cmocka_unit_test_setup_teardown(test_missing_files, admit, discharge),
        cmocka_unit_test_setup_teardown(test_several_missing_records, admit, discharge),
        cmocka_unit_test_setup_teardown(test_newer_format, admit, discharge),
        cmocka_unit_test_setup_teardown(test_upkeep_of_a_damaged_table, admit, discharge),
    };

    return cmocka_run_group_tests(tests, scene_write_inputs, NULL);
}
