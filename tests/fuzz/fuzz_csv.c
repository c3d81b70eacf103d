/* Any bytes, through dialect detection, splitting and type inference. */
#include "fuzz.h"

#include "base/utf8.h"
#include "formats/convert.h"
#include "formats/csv.h"

/* Text is valid, and an inferred type fits every value. */
static rowmill_status check_column(rm_csv_records *records, uint32_t field, rm_arena *arena,
                                   rowmill_error *err)
{
    const rm_text_style style = {.point = records->dialect->point,
                                 .empty_is_null = records->dialect->quotes_all};
    rm_verdicts verdicts = {.rows = records->count};
    rm_vector texts, typed;
    uint32_t culprit;
    bool fits;

    RM_TRY(rm_csv_column(records, field, arena, &texts, err));
    for (uint32_t row = 0; row < texts.count; row++)
        REQUIRE(rm_utf8_valid(rm_vector_text(&texts, row)));
    const rm_type type = rm_narrowest_type(rm_infer(&texts, style, RM_ANY_TYPE, &culprit));
    RM_TRY(rm_convert_inferred(&texts, type, style, arena, &typed, &fits, err));
    REQUIRE(fits);
    RM_TRY(
        rm_convert_declared(&texts, "field", RM_TYPE_LONG, style, arena, &typed, &verdicts, err));
    return rm_convert_declared(&texts, "field", RM_TYPE_DOUBLE, style, arena, &typed, &verdicts,
                               err);
}

static rowmill_status read_file(rowmill_bytes file, rm_arena *arena, rowmill_error *err)
{
    static const char *const names[] = {"id"};
    const rm_csv_hints hints = {.separator = ',',
                                .quote = file.size % 8 ? '"' : '\0',
                                .names = names,
                                .name_count = file.size % 2};
    rm_csv_dialect dialect;
    rm_csv_records records;
    bool enough;
    char *text;

    RM_NEED(file.data = rm_arena_copy(arena, file));
    RM_TRY(rm_csv_detect(file, true, &hints, arena, &dialect, &enough, err));
    REQUIRE(enough && dialect.data_start <= file.size);
    if (dialect.width == 0)
        return ROWMILL_OK;
    const rowmill_bytes body = rm_bytes_from(file, dialect.data_start);
    RM_NEW(text, arena, rm_csv_room(body.size));
    memcpy(text, body.data, body.size);
    RM_TRY(rm_csv_parse(&dialect, text, body.size, false, arena, &records, err));
    for (size_t f = 0; f < records.fault_count; f++)
        REQUIRE(records.faults[f].begin < records.faults[f].end &&
                records.faults[f].end <= body.size);
    for (uint32_t field = 0; field < dialect.width; field++)
        RM_TRY(check_column(&records, field, arena, err));
    return ROWMILL_OK;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    return try_in_arena(read_file, data, size);
}
