/* Each function takes the place at which its part starts, and returns the place after it, or NULL
 * with `fault` set. The NUL at the end of the text stops them all. */
#include "formats/json_record.h"

#include "formats/text_scan.h"

static const char *fail(rm_json_scanner *self, const char *reason)
{
    self->fault = reason;
    return NULL;
}

static const char *unexpected(rm_json_scanner *self, const char *at, const char *expected)
{
    rm_arena *arena = self->collector.arena;
    size_t size = 1;

    if (at == self->collector.end || *at == '\n')
        return fail(self,
                    rm_arena_printf(arena, "not JSON: the line ends where %s belongs", expected));
    while (size < 24 && at + size < self->collector.end && !strchr(",:}] \r\n", at[size]))
        size++;
    return fail(self, rm_arena_printf(arena, "not JSON: found %s where %s belongs",
                                      rm_excerpt_of(rm_bytes(at, size)).text, expected));
}

RM_INLINE const char *skip_spaces(rm_json_scanner *self, const char *at)
{
    if (RM_LIKELY(*at > ' '))
        return at;
    self->spaces++;
    while (*at == ' ' || *at == '\t' || *at == '\r' || (*at == '\n' && self->spans_lines))
        at++;
    return at;
}

/* The number in \uXXXX, or -1. */
static int32_t code_unit(const char *at)
{
    int32_t unit = 0;

    if (at[0] != '\\' || at[1] != 'u')
        return -1;
    for (size_t i = 2; i < 6; i++) {
        const int digit = rm_hex_digit(at[i]);
        if (digit < 0)
            return -1;
        unit = unit << 4 | digit;
    }
    return unit;
}

/* NULL, with no fault set, if the escape is not valid. */
static const char *take_escape(const char *at, uint32_t *character)
{
    static const char meanings[256] = {['"'] = '"',  ['\\'] = '\\', ['/'] = '/',  ['b'] = '\b',
                                       ['f'] = '\f', ['n'] = '\n',  ['r'] = '\r', ['t'] = '\t'};

    *character = (unsigned char)meanings[(unsigned char)at[1]];
    if (*character)
        return at + 2;
    const int32_t high = code_unit(at);
    *character = (uint32_t)high;
    if (high < 0xd800 || high > 0xdfff)
        return high < 0 ? NULL : at + 6;
    const int32_t low = code_unit(at + 6);
    if (high > 0xdbff || low < 0xdc00 || low > 0xdfff)
        return NULL;
    *character = 0x10000 + ((uint32_t)(high & 0x3ff) << 10 | (uint32_t)(low & 0x3ff));
    return at + 12;
}

static const char *bad_escape(rm_json_scanner *self, const char *at)
{
    const size_t size = RM_MIN(at[1] == 'u' ? 5U : 1U, (size_t)(self->collector.end - at - 1));

    return fail(self, rm_arena_printf(self->collector.arena, "not JSON: \\%s is %s",
                                      rm_excerpt_of(rm_bytes(at + 1, size)).text,
                                      code_unit(at) < 0 ? "not an escape"
                                                        : "only half of a surrogate pair"));
}

static const char *scan_rest_of_string(rm_json_scanner *self, const char *at, bool *has_escapes)
{
    uint32_t character;

    for (; *at != '"'; at = rm_skip_ordinary(at, '"', '\\', '"')) {
        const char *from = at;
        if (*at == '\\') {
            *has_escapes = true;
            if (!(at = take_escape(from, &character)))
                return bad_escape(self, from);
        } else if (*at & 0x80) {
            if (!(at = rm_skip_wide(from)))
                return fail(self, RM_NOT_UTF8);
        } else {
            return fail(self,
                        at == self->collector.end || *at == '\n' || *at == '\r'
                            ? "not JSON: a string is not closed on its line"
                            : "not JSON: a string holds a control character without an escape");
        }
    }
    return at + 1;
}

RM_INLINE const char *scan_string(rm_json_scanner *self, const char *at, bool *has_escapes)
{
    at = rm_skip_ordinary(at + 1, '"', '\\', '"');
    return RM_LIKELY(*at == '"') ? at + 1 : scan_rest_of_string(self, at, has_escapes);
}

/* Writes the inside of a string that was checked, and returns its size. */
static size_t unescape(const char *at, const char *end, char *to)
{
    char *out = to;

    for (const char *escape; (escape = memchr(at, '\\', (size_t)(end - at)));) {
        uint32_t character;
        out = mempcpy(out, at, (size_t)(escape - at));
        at = take_escape(escape, &character);
        if (!at)
            __builtin_unreachable();
        out = rm_utf8_encode(out, character);
    }
    return (size_t)((char *)mempcpy(out, at, (size_t)(end - at)) - to);
}

/* Writes a structure that was checked, without its spaces, and returns its size. */
static size_t compact(const char *at, const char *end, char *to)
{
    char *out = to;

    for (bool in_string = false; at < end; at++) {
        if (*at == '\\')
            *out++ = *at++;
        else if (*at == '"')
            in_string = !in_string;
        *out = *at;
        out += in_string || !rm_is_blank(*at);
    }
    return (size_t)(out - to);
}

static void collect_rewritten(rm_collector *collector, uint32_t column, const char *begin,
                              const char *end, rm_text_kind kind)
{
    const size_t from = collector->built->size;
    char *room = rm_buffer_room(collector->built, (size_t)(end - begin));

    if (room)
        collector->built->size += (kind == RM_KIND_STRING ? unescape : compact)(begin, end, room);
    rm_collect_built(collector, column, from, kind);
}

RM_INLINE const char *skip_digits(const char *at)
{
    for (;; at += sizeof(rm_lanes)) {
        const rm_lanes lanes = rm_lanes_at(at);
        const unsigned others = rm_lanes_bits((lanes < '0') | (lanes > '9'));
        if (RM_LIKELY(others))
            return at + __builtin_ctz(others);
    }
}

RM_INLINE const char *scan_number(rm_json_scanner *self, const char *begin)
{
    const char *digits = begin + (*begin == '-'), *at = skip_digits(digits);
    bool is_valid = (at > digits) & ((*digits != '0') | (at == digits + 1));

    if (*at == '.') {
        digits = at + 1;
        at = skip_digits(digits);
        is_valid &= at > digits;
    }
    if (RM_UNLIKELY((*at | 32) == 'e')) {
        digits = at + 1 + (at[1] == '+' || at[1] == '-');
        at = skip_digits(digits);
        is_valid &= at > digits;
    }
    return RM_LIKELY(is_valid) ? at : unexpected(self, begin, "a value");
}

static const char *scan_object(rm_json_scanner *self, const char *at, rm_member *parent,
                               unsigned depth);
static const char *scan_array(rm_json_scanner *self, const char *at, rm_member *parent,
                              unsigned depth);

static const char *scan_structure(rm_json_scanner *self, const char *at, rm_member *member,
                                  uint32_t column, unsigned depth)
{
    const uint32_t spaces = self->spaces;

    if (depth == RM_NESTING_LIMIT)
        return fail(self, rm_arena_printf(self->collector.arena,
                                          "values are nested deeper than the limit of %d",
                                          RM_NESTING_LIMIT));
    const char *end = (*at == '{' ? scan_object : scan_array)(self, at, member, depth + 1);
    if (end && column != RM_NO_FIELD && spaces == self->spaces)
        rm_collect_view(&self->collector, column, at, end, RM_KIND_STRUCTURE);
    else if (end && column != RM_NO_FIELD)
        collect_rewritten(&self->collector, column, at, end, RM_KIND_STRUCTURE);
    return end;
}

RM_INLINE const char *scan_value(rm_json_scanner *self, const char *at, rm_member *member,
                                 uint32_t column, unsigned depth)
{
    rm_collector *collector = &self->collector;
    const uint32_t word = rm_load32(at);
    const bool is_false = (word == rm_load32("fals")) & (at[4] == 'e');
    const char *end;

    if (*at == '"') {
        bool has_escapes = false;
        end = scan_string(self, at, &has_escapes);
        if (RM_LIKELY(end && column != RM_NO_FIELD && !has_escapes))
            rm_collect_view(collector, column, at + 1, end - 1, RM_KIND_STRING);
        else if (end && column != RM_NO_FIELD)
            collect_rewritten(collector, column, at + 1, end - 1, RM_KIND_STRING);
    } else if (*at <= '9') {
        end = scan_number(self, at);
        if (end && column != RM_NO_FIELD)
            rm_collect_view(collector, column, at, end, RM_KIND_NUMBER);
    } else if ((*at | 32) == '{') {
        end = scan_structure(self, at, member, column, depth);
    } else if (word == rm_load32("null")) {
        end = at + 4;
        if (column != RM_NO_FIELD)
            rm_collect_null(collector, column);
    } else if (is_false + (word == rm_load32("true"))) {
        end = at + 4 + is_false;
        if (column != RM_NO_FIELD)
            rm_collect_view(collector, column, at, end, RM_KIND_BOOLEAN);
    } else {
        end = unexpected(self, at, "a value");
    }
    return end;
}

static const char *scan_array(rm_json_scanner *self, const char *at, rm_member *parent,
                              unsigned depth)
{
    /* No member has this name, as it is not UTF-8; so no path leads into an array. */
    rm_member *items = rm_member_of(&self->members, parent, rm_text("\xff"));

    if (!items)
        return fail(self, NULL);
    at = skip_spaces(self, at + 1);
    if (*at == ']')
        return at + 1;
    for (;; at = skip_spaces(self, at + 1)) {
        if (!(at = scan_value(self, at, items, RM_NO_FIELD, depth)))
            return NULL;
        at = skip_spaces(self, at);
        if (*at != ',')
            return *at == ']' ? at + 1 : unexpected(self, at, "a comma or ]");
    }
}

static const char *scan_name(rm_json_scanner *self, const char *at, rowmill_bytes *name)
{
    bool has_escapes = false;
    const char *end = *at == '"' ? scan_string(self, at, &has_escapes)
                                 : unexpected(self, at, "a name in double quotes");

    if (!end)
        return NULL;
    *name = rm_bytes(at + 1, (size_t)(end - at - 2));
    if (has_escapes) {
        char *plain = rm_arena_alloc(self->collector.arena, name->size);
        if (!plain)
            return fail(self, NULL);
        *name = rm_bytes(plain, unescape(at + 1, end - 1, plain));
    }
    return end;
}

/* Reads from the brace or the value before a member up to its own value, and keeps all that as how
 * the member is written. At the end of the object, *found is NULL. */
static const char *scan_lead(rm_json_scanner *self, const char *begin, rm_member *parent,
                             bool is_first, rm_member **found)
{
    const uint32_t spaces = self->spaces;
    const char *at = skip_spaces(self, begin + is_first);
    rowmill_bytes name;

    *found = NULL;
    if (*at == '}')
        return at + 1;
    if (!is_first && *at != ',')
        return unexpected(self, at, "a comma or }");
    if (!(at = scan_name(self, is_first ? at : skip_spaces(self, at + 1), &name)))
        return NULL;
    at = skip_spaces(self, at);
    if (*at != ':')
        return unexpected(self, at, "a colon");
    at = skip_spaces(self, at + 1);
    if (parent == &self->members.root && memchr(name.data, 0, name.size))
        return fail(self, "the name of a field holds a NUL character");
    if (parent == &self->members.root && name.size == 0)
        name = rm_text("unnamed");
    if (!(*found = rm_member_of(&self->members, parent, name)))
        return fail(self, NULL);
    (*found)->written = rm_bytes(begin, (size_t)(at - begin));
    (*found)->is_spaced = spaces != self->spaces;
    return at;
}

/* `written` holds no NUL, so the end of the text never matches. */
RM_INLINE bool starts_as(const char *at, rowmill_bytes written)
{
    for (size_t done = 0;; done += sizeof(rm_lanes)) {
        const unsigned same = (unsigned)__builtin_ctz(
            ~rm_lanes_bits(rm_lanes_at(at + done) == rm_lanes_at(written.data + done)));
        if (RM_LIKELY(done + same >= written.size))
            return true;
        if (same < sizeof(rm_lanes))
            return false;
    }
}

static const char *repeated(rm_json_scanner *self, const rm_member *member)
{
    return fail(self, rm_arena_printf(self->collector.arena, "an object has two members \"%s\"",
                                      rm_excerpt_of(member->name).text));
}

static const char *scan_object(rm_json_scanner *self, const char *at, rm_member *parent,
                               unsigned depth)
{
    const uint32_t visit = ++self->objects;
    rm_member **expected = &parent->first, *member;

    for (bool is_first = true;; is_first = false, expected = &member->next) {
        member = *expected;
        /* A member is written with a brace before it only where it comes first. */
        if (RM_LIKELY(member && (*at == '{') == is_first && starts_as(at, member->written))) {
            self->spaces += member->is_spaced;
            at = skip_spaces(self, at + member->written.size);
        } else if (*at == '}') {
            return at + 1;
        } else {
            rm_member *found;
            at = scan_lead(self, at, parent, is_first, &found);
            if (!found)
                return at;
            *expected = member = found;
        }
        if (RM_UNLIKELY(member->visit == visit))
            return repeated(self, member);
        member->visit = visit;
        if (RM_UNLIKELY(member->is_new))
            rm_members_meet(&self->members, member);
        /* A field whose own name has dots goes before a path. */
        const bool yields = depth > 1 && member->column != RM_NO_FIELD &&
                            rm_is_collected(&self->collector, member->column);
        if (!(at = scan_value(self, at, member, yields ? RM_NO_FIELD : member->column, depth)))
            return NULL;
    }
}

const char *rm_scan_json_record(rm_json_scanner *self, const char *at)
{
    if (*at != '{')
        return *at == '[' ? fail(self, "a record must be a JSON object, not an array")
                          : unexpected(self, at, "an object");
    const char *end = scan_object(self, at, &self->members.root, 1);
    if (!end || self->spans_lines)
        return end;
    end = skip_spaces(self, end);
    return *end == '\n'                 ? end + 1
           : end == self->collector.end ? end
                                        : unexpected(self, end, "the end of the line");
}
