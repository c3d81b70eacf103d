#include "formats/warc_record.h"

#include "base/number.h"

#define HEAD_LIMIT RM_MIB
/* Enough of a block for any HTTP head. */
#define KEPT_START (256 * RM_KIB)
/* Most members inflate in one go. A plain file's blocks can be stepped over. */
#define GZIP_STEP (256 * RM_KIB)
#define PLAIN_STEP (16 * RM_KIB)
/* Enough text to tell whether a record starts there. */
#define WARC_GLIMPSE 16
#define ARC_GLIMPSE (8 * RM_KIB)

static bool is_arc(const rm_warc_stream *stream)
{
    return ((const rm_warc_file *)stream->file->state)->is_arc;
}

static size_t glimpse_of(const rm_warc_stream *stream)
{
    return is_arc(stream) ? ARC_GLIMPSE : WARC_GLIMPSE;
}

static bool starts_record(const rm_warc_stream *stream, rowmill_bytes text)
{
    rm_warc_head head;

    return is_arc(stream)
               ? rm_parse_arc_head(rm_bytes(text.data, RM_MIN(text.size, ARC_GLIMPSE)), &head)
               : rm_starts_warc_head(text);
}

/* Reads on within the member, until there is this much text. */
static rowmill_status fill(rm_warc_stream *stream, size_t size, rowmill_error *err)
{
    const size_t step = stream->is_gzip ? GZIP_STEP : PLAIN_STEP;

    for (size_t have; (have = rm_warc_text(stream).size) < size && !stream->ended;)
        RM_TRY(rm_warc_more(stream, rm_clamp(size - have, step, RM_MAX(have, 4 * RM_MIB)), err));
    return ROWMILL_OK;
}

/* Lets a record go on in the next member, unless that starts one of its own. Otherwise it sets the
 * record's damage. */
static rowmill_status go_on(rm_warc_stream *stream, rm_warc_record *record, rowmill_error *err)
{
    const size_t before = rm_warc_text(stream).size;
    bool crossed;

    RM_TRY(rm_warc_cross(stream, &crossed, err));
    if (!crossed) {
        record->damage = stream->damage ? stream->damage : "the file ends inside it";
        return ROWMILL_OK;
    }
    RM_TRY(fill(stream, before + glimpse_of(stream), err));
    if (starts_record(stream, rm_bytes_from(rm_warc_text(stream), before)))
        record->damage = "it is shorter than its stated length";
    return ROWMILL_OK;
}

static bool is_gap(char c)
{
    return c == '\r' || c == '\n' || c == '\0';
}

/* Takes out the line ends that follow the first `kept` bytes, as far as the member goes. */
static rowmill_status drop_gap(rm_warc_stream *stream, size_t kept, rowmill_error *err)
{
    for (uint64_t size = 1; size;) {
        RM_TRY(fill(stream, kept + glimpse_of(stream), err));
        const rowmill_bytes rest = rm_bytes_from(rm_warc_text(stream), kept);
        for (size = 0; size < rest.size && is_gap(rest.data[size]);)
            size++;
        RM_TRY(rm_warc_drop(stream, kept, &(uint64_t){size}, err));
    }
    return ROWMILL_OK;
}

static rowmill_status find_start(rm_warc_stream *stream, rm_warc_record *record, rowmill_error *err)
{
    for (bool crossed = true; crossed;) {
        RM_TRY(drop_gap(stream, 0, err));
        record->place = rm_warc_tell(stream);
        /* Damage spoils all of a member, but only the end of unpacked text. */
        record->damage = stream->is_gzip || !rm_warc_text(stream).size ? stream->damage : NULL;
        if (rm_warc_text(stream).size || stream->damage)
            return ROWMILL_OK;
        RM_TRY(rm_warc_cross(stream, &crossed, err));
    }
    record->is_missing = true;
    return ROWMILL_OK;
}

static size_t head_size_of(const rm_warc_stream *stream, size_t from)
{
    const rowmill_bytes text = rm_warc_text(stream);
    const char *end = is_arc(stream) ? memchr(text.data + from, '\n', text.size - from) : NULL;

    return !is_arc(stream) ? rm_head_size(text, from) : end ? (size_t)(end + 1 - text.data) : 0;
}

/* It looks at the text afresh, which may have moved. */
static bool parse_head(const rm_warc_stream *stream, rm_warc_record *record)
{
    record->head_text.data = rm_warc_text(stream).data;
    if (is_arc(stream))
        return rm_parse_arc_head(record->head_text, &record->head);
    rm_parse_warc_head(record->head_text, &record->head);
    return rm_starts_warc_head(record->head_text);
}

static rowmill_status read_head(rm_warc_stream *stream, rm_warc_record *record, rowmill_error *err)
{
    for (size_t from = 0; !record->damage;) {
        const rowmill_bytes text = rm_warc_text(stream);
        const bool is_other =
            !is_arc(stream) && text.size >= WARC_GLIMPSE && !rm_starts_warc_head(text);

        record->head_text.size = is_other ? 0 : head_size_of(stream, from);
        if (record->head_text.size && record->head_text.size <= HEAD_LIMIT &&
            parse_head(stream, record))
            return ROWMILL_OK;
        from = text.size - RM_MIN(text.size, 2);
        if (!is_other && (record->head_text.size ? record->head_text.size : text.size) > HEAD_LIMIT)
            record->damage = "its header is longer than the limit of 1 MiB";
        else if (is_other || record->head_text.size)
            record->damage = is_arc(stream) ? "it does not start with an ARC header"
                                            : "it does not start with a WARC header";
        else
            RM_TRY(stream->ended ? go_on(stream, record, err) : fill(stream, text.size + 1, err));
    }
    return ROWMILL_OK;
}

/* A plain file can be asked where a long block ends, before it is read. */
static rowmill_status check_end(rm_warc_stream *stream, rm_warc_record *record, rowmill_error *err)
{
    const uint64_t start = record->place.offset + record->head_text.size,
                   left = stream->file->data_end - start;
    rowmill_bytes after;

    if (record->length > left)
        record->damage = "the file ends inside it";
    if (record->length <= KEPT_START || record->length >= left)
        return ROWMILL_OK;
    RM_TRY(rm_warc_raw(stream, start + record->length, ARC_GLIMPSE, &after, err));
    if (!is_gap(after.data[0]) && !starts_record(stream, after))
        record->damage = "it does not end at its stated length";
    return ROWMILL_OK;
}

static rowmill_status read_block(rm_warc_stream *stream, bool whole, rm_warc_record *record,
                                 rowmill_error *err)
{
    if (!stream->is_gzip)
        RM_TRY(check_end(stream, record, err));
    record->block.size = RM_MIN(
        record->length, whole && record->length <= RM_WARC_BLOCK_LIMIT ? SIZE_MAX : KEPT_START);
    const size_t kept = record->head_text.size + record->block.size;
    while (!record->damage && rm_warc_text(stream).size < kept)
        RM_TRY(stream->ended ? go_on(stream, record, err) : fill(stream, kept, err));
    for (uint64_t rest = record->length - record->block.size; !record->damage && rest;) {
        RM_TRY(rm_warc_drop(stream, kept, &rest, err));
        if (rest)
            RM_TRY(go_on(stream, record, err));
    }
    return ROWMILL_OK;
}

/* Whether a record may start here whose first line is cut off, or too long to be seen whole. Any
 * fault is then that record's. */
static bool starts_unseen(const rm_warc_stream *stream, rowmill_bytes text)
{
    const bool is_cut = stream->ended && text.size < glimpse_of(stream);

    if (!is_arc(stream))
        return is_cut && *text.data == 'W';
    return !memchr(text.data, '\n', RM_MIN(text.size, ARC_GLIMPSE)) &&
           (is_cut || rm_starts_with(text, rm_text("http")));
}

/* Nothing but line ends may lie between a block and the next record. Reading them also has the
 * member's checksum checked. */
static rowmill_status read_trailer(rm_warc_stream *stream, rm_warc_record *record, size_t *size,
                                   rowmill_error *err)
{
    enum { USUAL_GAP = 8 };
    size_t gap = 0;

    RM_TRY(fill(stream, *size + USUAL_GAP + glimpse_of(stream), err));
    rowmill_bytes rest = rm_bytes_from(rm_warc_text(stream), *size);
    while (gap < RM_MIN(rest.size, USUAL_GAP) && is_gap(rest.data[gap]))
        gap++;
    /* Zeros may pad a file, but only after a line end. */
    const bool is_short = gap && rest.data[0] == '\0';
    *size += gap;
    RM_TRY(drop_gap(stream, *size, err));
    rest = rm_bytes_from(rm_warc_text(stream), *size);
    if (stream->damage && !starts_record(stream, rest))
        record->damage = stream->damage;
    else if (is_short ||
             (rest.size && !(gap && starts_unseen(stream, rest)) && !starts_record(stream, rest)))
        record->damage = "it does not end at its stated length";
    return ROWMILL_OK;
}

static rowmill_status read_record(rm_warc_stream *stream, rm_warc_keep keep, size_t lost,
                                  rm_warc_record *record, rowmill_error *err)
{
    int64_t length;

    if (!record->head.length.data || !rm_parse_long(record->head.length, &length) ||
        length < (int64_t)lost) {
        record->damage = "its length is missing, negative or not a number";
        return ROWMILL_OK;
    }
    record->length = (uint64_t)length - lost;
    RM_TRY(
        read_block(stream, rm_is_capture(&record->head) ? keep : keep == RM_KEEP_ALL, record, err));
    size_t size = record->head_text.size + record->block.size;
    if (!record->damage)
        RM_TRY(read_trailer(stream, record, &size, err));
    if (record->damage)
        return ROWMILL_OK;
    if (record->head_text.data != rm_warc_text(stream).data)
        parse_head(stream, record);
    record->block.data = record->head_text.data + record->head_text.size;
    stream->used += size;
    record->end = rm_warc_tell(stream).offset;
    return ROWMILL_OK;
}

/* An ARC file that was copied as text has lost the carriage returns of its HTTP heads. */
static rowmill_status read_without_returns(rm_warc_stream *stream, rm_warc_keep keep,
                                           rm_warc_record *record, rowmill_error *err)
{
    rm_warc_record again = {.place = record->place};
    rm_http_head http;
    size_t lines = 0;

    RM_TRY(rm_warc_seek(stream, record->place, err));
    RM_TRY(fill(stream, record->head_text.size + PLAIN_STEP, err));
    RM_TRY(read_head(stream, &again, err));
    const rowmill_bytes block = rm_bytes_from(rm_warc_text(stream), again.head_text.size);
    rm_parse_http_head(block, &http);
    for (size_t at = 1; at < http.size; at++)
        lines += block.data[at] == '\n' && block.data[at - 1] != '\r';
    if (lines)
        RM_TRY(read_record(stream, keep, lines, &again, err));
    if (lines && !again.damage)
        *record = again;
    return ROWMILL_OK;
}

static rowmill_status pass_damage(rm_warc_stream *stream, rm_warc_record *record,
                                  rowmill_error *err)
{
    RM_TRY(
        rm_warc_find(stream, record->place.offset + 1, stream->file->data_end, &record->end, err));
    return rm_warc_seek(stream, (rm_warc_place){record->end, 0}, err);
}

rowmill_status rm_warc_next(rm_warc_stream *stream, rm_warc_keep keep, rm_warc_record *out,
                            rowmill_error *err)
{
    *out = (rm_warc_record){.end = stream->file->data_end};
    RM_TRY(find_start(stream, out, err));
    if (out->is_missing)
        return ROWMILL_OK;
    RM_TRY(read_head(stream, out, err));
    if (out->damage)
        return pass_damage(stream, out, err);
    /* Some writers get the length of the file's own description wrong, which loses no capture. */
    const char *description = rm_is_word(out->head.type, "filedesc") ? "filedesc"
                              : rm_is_word(out->head.type, "warcinfo") && !out->head.length.data
                                  ? "warcinfo"
                                  : NULL;
    RM_TRY(read_record(stream, keep, 0, out, err));
    if (out->damage && !description && is_arc(stream) && !stream->is_gzip)
        RM_TRY(read_without_returns(stream, keep, out, err));
    if (!out->damage)
        return ROWMILL_OK;
    if (description && !stream->damage)
        *out = (rm_warc_record){.place = out->place,
                                .head.type = rm_text(description),
                                .head_text = rm_text(""),
                                .block = rm_text("")};
    return pass_damage(stream, out, err);
}

static rowmill_status seems_start(rm_warc_stream *stream, uint64_t offset, bool *seems,
                                  rowmill_error *err)
{
    rowmill_bytes text;

    if (stream->is_gzip) {
        RM_TRY(rm_warc_seek(stream, (rm_warc_place){offset, 0}, err));
        RM_TRY(rm_warc_more(stream, glimpse_of(stream), err));
        text = rm_warc_text(stream);
    } else {
        RM_TRY(rm_warc_raw(stream, offset, glimpse_of(stream), &text, err));
    }
    *seems = starts_record(stream, text);
    return ROWMILL_OK;
}

rowmill_status rm_warc_find(rm_warc_stream *stream, uint64_t from, uint64_t limit, uint64_t *found,
                            rowmill_error *err)
{
    /* A record that was cut off may be followed by the next in the middle of a line. */
    const rowmill_bytes mark = rm_text(stream->is_gzip  ? "\x1f\x8b\x08"
                                       : is_arc(stream) ? "\n"
                                                        : "WARC/");
    const size_t lead = !stream->is_gzip && is_arc(stream);
    rowmill_bytes raw;
    bool seems = false;

    for (*found = from; *found < limit;) {
        RM_TRY(rm_warc_raw(stream, *found - lead, 2 * mark.size, &raw, err));
        const char *hit = memmem(raw.data, raw.size, mark.data, mark.size);
        *found += hit ? (size_t)(hit - raw.data) : raw.size - RM_MIN(raw.size, mark.size);
        if (hit && *found < limit)
            RM_TRY(seems_start(stream, *found, &seems, err));
        if (seems)
            return ROWMILL_OK;
        ++*found;
    }
    *found = limit;
    return ROWMILL_OK;
}
