/* A table "t" for one test of the public API. Texts last until the next call. */
#ifndef RM_TESTS_API_FIXTURE_H
#define RM_TESTS_API_FIXTURE_H

#include "support/stores.h"

typedef struct fixture {
    memory_fs *fs;
    rowmill_store *store;
    rowmill_table *table;
    rowmill_reader *reader;
    rm_buffer text;
} fixture;

/* With one locality group, "g", whose contents the DDL gives. */
fixture *fixture_open(void **state, const char *key_format, const char *families);
/* A cmocka teardown. */
int fixture_close(void **state);

void fixture_execute(fixture *self, const char *ddl);
/* Replaces the fixture's reader. The request's size is filled in. */
rowmill_reader *fixture_read(fixture *self, rowmill_request request);
/* What is left of the reader's rows, or with times of its row's cells. */
const char *fixture_rows(fixture *self);
const char *fixture_cells(fixture *self);
/* All rows under a new request. */
const char *fixture_scan(fixture *self, rowmill_request request);

#endif
