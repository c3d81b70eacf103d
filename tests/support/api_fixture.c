#include "support/api_fixture.h"

fixture *fixture_open(void **state, const char *key_format, const char *families)
{
    static fixture self;

    self = (fixture){.fs = memory_fs_new()};
    self.store = open_store(self.fs, 2);
    rm_put_format(&self.text, "CREATE TABLE t ROW KEY FORMAT %s WITH LOCALITY GROUP g (%s)%c",
                  key_format, families, '\0');
    fixture_execute(&self, self.text.data);
    self.table = open_table(self.store, "t");
    return *state = &self;
}

int fixture_close(void **state)
{
    fixture *self = *state;

    rowmill_reader_close(self->reader);
    rowmill_table_close(self->table);
    rowmill_store_close(self->store);
    rm_buffer_free(&self->text);
    memory_fs_free(self->fs);
    return 0;
}

void fixture_execute(fixture *self, const char *ddl)
{
    assert_ok(rowmill_store_execute(self->store, NULL, ddl, NULL, ERR));
}

rowmill_reader *fixture_read(fixture *self, rowmill_request request)
{
    request.size = sizeof request;
    rowmill_reader_close(self->reader);
    assert_ok(rowmill_reader_open(self->table, &request, &self->reader, ERR));
    return self->reader;
}

const char *fixture_rows(fixture *self)
{
    self->text.size = 0;
    assert_ok(put_rows(&self->text, self->reader, false));
    rm_put_byte(&self->text, '\0');
    return self->text.data;
}

const char *fixture_cells(fixture *self)
{
    self->text.size = 0;
    assert_ok(put_cells(&self->text, self->reader, true));
    rm_put_byte(&self->text, '\0');
    return self->text.data;
}

const char *fixture_scan(fixture *self, rowmill_request request)
{
    assert_ok(rowmill_reader_scan(fixture_read(self, request), NULL, NULL, ERR));
    return fixture_rows(self);
}
