#include "host/regex.h"

#include "base/cpu.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>
#include <stdlib.h>

#define LARGEST_STACK (8 * RM_MIB)

typedef struct matcher {
    pcre2_match_data *data;
    pcre2_match_context *context;
    pcre2_jit_stack *stack;
} matcher;

typedef struct program {
    pcre2_code *code;
    bool compiled; /* to machine code */
} program;

struct rm_regex {
    /* The second is for ASCII without line ends, where a dot need not look at what it skips. */
    program general, simple;
    unsigned workers;
    matcher matchers[];
};

static rowmill_status compile(const char *pattern, uint32_t options, program *out,
                              rowmill_error *err)
{
    pcre2_compile_context *context = pcre2_compile_context_create(NULL);
    PCRE2_UCHAR reason[200];
    size_t offset;
    int code;

    RM_NEED(context);
    pcre2_set_newline(context, PCRE2_NEWLINE_ANYCRLF);
    out->code =
        pcre2_compile((PCRE2_SPTR)pattern, PCRE2_ZERO_TERMINATED,
                      options | PCRE2_ANCHORED | PCRE2_ENDANCHORED | PCRE2_NEVER_BACKSLASH_C, &code,
                      &offset, context);
    pcre2_compile_context_free(context);
    if (!out->code) {
        pcre2_get_error_message(code, reason, sizeof reason);
        return rm_fail(err, ROWMILL_INVALID, "cannot read the regex \"%s\": %s, at offset %zu",
                       rm_excerpt_of(rm_text(pattern)).text, (const char *)reason, offset);
    }
    out->compiled = pcre2_jit_compile(out->code, PCRE2_JIT_COMPLETE) == 0;
    return ROWMILL_OK;
}

/* Whether the pattern means the same for ASCII text when it is read as bytes. */
static bool suits_bytes(const char *pattern)
{
    for (const char *at = pattern; *at; at++)
        if (*at < 0 || (at[0] == '\\' && at[1] && strchr("xopPXN0123", at[1])) ||
            (at[0] == '(' && at[1] == '*'))
            return false;
    return true;
}

rowmill_status rm_regex_compile(const char *pattern, unsigned workers, rm_regex **out,
                                rowmill_error *err)
{
    rm_regex *regex;
    uint32_t groups;

    RM_NEED(*out = regex = calloc(1, sizeof *regex + workers * sizeof(matcher)));
    RM_TRY(compile(pattern, PCRE2_UTF, &regex->general, err));
    pcre2_pattern_info(regex->general.code, PCRE2_INFO_CAPTURECOUNT, &groups);
    if (groups != 1)
        return rm_fail(
            err, ROWMILL_INVALID,
            "the regex \"%s\" has %u groups, but needs exactly one, around the part to keep%s",
            rm_excerpt_of(rm_text(pattern)).text, groups,
            groups ? "; write the others as (?:...)" : "");
    if (suits_bytes(pattern))
        RM_TRY(compile(pattern, PCRE2_DOTALL, &regex->simple, err));
    for (regex->workers = workers; workers-- > 0;) {
        matcher *own = &regex->matchers[workers];
        RM_NEED((own->data = pcre2_match_data_create(2, NULL)) &&
                (own->context = pcre2_match_context_create(NULL)));
        if ((own->stack = pcre2_jit_stack_create(32 * RM_KIB, LARGEST_STACK, NULL)))
            pcre2_jit_stack_assign(own->context, NULL, own->stack);
    }
    return ROWMILL_OK;
}

void rm_regex_free(rm_regex *regex)
{
    if (!regex)
        return;
    for (unsigned w = 0; w < regex->workers; w++) {
        pcre2_match_data_free(regex->matchers[w].data);
        pcre2_match_context_free(regex->matchers[w].context);
        pcre2_jit_stack_free(regex->matchers[w].stack);
    }
    pcre2_code_free(regex->general.code);
    pcre2_code_free(regex->simple.code);
    free(regex);
}

RM_INLINE bool is_simple_body(rowmill_bytes text)
{
    int8_t lowest = INT8_MAX;

    for (size_t at = 0; at < text.size; at++)
        lowest = RM_MIN(lowest, (int8_t)text.data[at]);
    return lowest > '\r';
}
RM_VECTORISED(bool, return, is_simple, (rowmill_bytes text), (text))

static rowmill_status extract_flat(rm_regex *regex, const matcher *own, const rm_vector *texts,
                                   rm_arena *arena, rm_vector *out, rowmill_error *err)
{
    const bool all_simple = regex->simple.code && is_simple(rm_vector_text_span(texts));
    const PCRE2_SIZE *found = pcre2_get_ovector_pointer(own->data);
    const rm_vector from = *texts;
    uint32_t *begins, *ends;
    uint8_t *states;
    bool any_absent = false;

    RM_NEW(states, arena, from.count);
    RM_NEW(begins, arena, from.count);
    RM_NEW(ends, arena, from.count);
    for (uint32_t row = 0; row < from.count; row++) {
        const rowmill_bytes text = rm_vector_entry(&from, row);
        const program *chosen = all_simple || (regex->simple.code && is_simple_body(text))
                                    ? &regex->simple
                                    : &regex->general;
        int result = PCRE2_ERROR_NOMATCH;

        if (rm_vector_state(&from, row) == RM_PRESENT)
            result = (chosen->compiled ? pcre2_jit_match : pcre2_match)(
                chosen->code, (PCRE2_SPTR)text.data, text.size, 0, 0, own->data, own->context);
        if (RM_UNLIKELY(result < PCRE2_ERROR_NOMATCH))
            return rm_fail(err, ROWMILL_BAD_DATA,
                           "the regex takes %s on \"%s\"; make it more specific",
                           result == PCRE2_ERROR_JIT_STACKLIMIT ? "more than 8 MiB of stack"
                                                                : "too much backtracking",
                           rm_excerpt_of(text).text);
        const bool matched = result == 2 && found[2] <= found[3];
        states[row] = matched ? RM_PRESENT : RM_ABSENT;
        begins[row] = from.begins[row] + (matched ? (uint32_t)found[2] : 0);
        ends[row] = from.begins[row] + (matched ? (uint32_t)found[3] : 0);
        any_absent |= !matched;
    }
    *out = (rm_vector){.type = RM_TYPE_STRING,
                       .count = from.count,
                       .states = any_absent ? states : NULL,
                       .text = from.text,
                       .begins = begins,
                       .ends = ends};
    return ROWMILL_OK;
}

rowmill_status rm_regex_extract(rm_regex *regex, unsigned worker, const rm_vector *texts,
                                rm_arena *arena, rm_vector *out, rowmill_error *err)
{
    rm_vector flat;
    uint8_t *states;

    if (!texts->codes || texts->entries >= texts->count) {
        RM_TRY(rm_vector_flatten(texts, arena, &flat, err));
        return extract_flat(regex, &regex->matchers[worker], &flat, arena, out, err);
    }
    /* Each distinct text is matched once. */
    flat = rm_vector_entries(texts);
    RM_TRY(extract_flat(regex, &regex->matchers[worker], &flat, arena, &flat, err));
    RM_NEW(states, arena, texts->count);
    for (uint32_t row = 0; row < texts->count; row++)
        states[row] = rm_vector_state(texts, row) == RM_PRESENT
                          ? rm_vector_state(&flat, texts->codes[row])
                          : RM_ABSENT;
    *out = flat;
    out->count = texts->count;
    out->states = states;
    out->codes = texts->codes;
    out->entries = texts->entries;
    return ROWMILL_OK;
}
