/* REGEX and REPLACE, through PCRE2. A pattern that it cannot take fails the query. */
#include "sparql/scope.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

/* The latest pattern at one place in the query. */
typedef struct rm_sparql_regex {
    rm_buffer pattern;
    uint32_t options, groups;
    pcre2_code *code;
    pcre2_match_data *found;
} rm_sparql_regex;

static void forget(rm_sparql_regex *regex)
{
    pcre2_code_free(regex->code);
    pcre2_match_data_free(regex->found);
    rm_buffer_free(&regex->pattern);
    *regex = (rm_sparql_regex){0};
}

void rm_free_regexes(rm_scope *scope)
{
    for (uint32_t r = 0; scope->regexes && r < scope->query->regex_count; r++)
        forget(&scope->regexes[r]);
    free(scope->regexes);
}

static rowmill_status read_flags(rowmill_bytes flags, uint32_t *out, rowmill_error *err)
{
    static const char letters[] = {'i', 's', 'm', 'q'};
    static const uint32_t options[] = {PCRE2_CASELESS, PCRE2_DOTALL, PCRE2_MULTILINE,
                                       PCRE2_LITERAL};

    *out = PCRE2_UTF | PCRE2_UCP | PCRE2_DOLLAR_ENDONLY | PCRE2_NEVER_BACKSLASH_C;
    for (size_t at = 0; at < flags.size; at++) {
        const char *letter = memchr(letters, flags.data[at], sizeof letters);
        if (!letter)
            return rm_not_in_sparql("flags for regular expressions other than i, s, m and q", err);
        *out |= options[letter - letters];
    }
    if (*out & PCRE2_LITERAL)
        *out &= PCRE2_UTF | PCRE2_CASELESS | PCRE2_LITERAL;
    return ROWMILL_OK;
}

static rowmill_status complain(const rm_sparql_regex *regex, int code, rowmill_error *err)
{
    PCRE2_UCHAR reason[200];

    pcre2_get_error_message(code, reason, sizeof reason);
    return rm_fail(err, ROWMILL_BAD_DATA, "the regular expression \"%s\": %s",
                   rm_excerpt_of(rm_buffer_bytes(&regex->pattern)).text, (const char *)reason);
}

/* PCRE2 would read these differently, without a word. */
static bool has_xsd_syntax(rowmill_bytes pattern)
{
    bool in_class = false;

    for (size_t at = 0; at + 1 < pattern.size; at++) {
        const char c = pattern.data[at], next = pattern.data[at + 1];
        if ((c == '\\' && next == 'c') || (in_class && c == '-' && next == '['))
            return true;
        in_class = c == '[' || (in_class && c != ']');
        at += c == '\\';
    }
    return false;
}

static rowmill_status compile(rm_sparql_regex *regex, rowmill_bytes pattern, rowmill_bytes flags,
                              rowmill_error *err)
{
    PCRE2_SIZE offset;
    uint32_t options;
    int code;

    RM_TRY(read_flags(flags, &options, err));
    if (regex->found && options == regex->options &&
        rm_equal(pattern, rm_buffer_bytes(&regex->pattern)))
        return ROWMILL_OK;
    if (!(options & PCRE2_LITERAL) && has_xsd_syntax(pattern))
        return rm_not_in_sparql("\\c, or the subtraction of character classes", err);
    forget(regex);
    regex->options = options;
    rm_put_bytes(&regex->pattern, pattern);
    RM_TRY(rm_buffer_check(&regex->pattern, err));
    regex->code = pcre2_compile((PCRE2_SPTR)rm_buffer_bytes(&regex->pattern).data, pattern.size,
                                options, &code, &offset, NULL);
    if (!regex->code)
        return complain(regex, code, err);
    pcre2_pattern_info(regex->code, PCRE2_INFO_CAPTURECOUNT, &regex->groups);
    RM_NEED(regex->found = pcre2_match_data_create_from_pattern(regex->code, NULL));
    return ROWMILL_OK;
}

static rowmill_status find(const rm_sparql_regex *regex, rowmill_bytes text, size_t start,
                           bool *found, rowmill_error *err)
{
    const int code = pcre2_match(regex->code, (PCRE2_SPTR)text.data, text.size, start,
                                 start ? PCRE2_NO_UTF_CHECK : 0, regex->found, NULL);

    *found = code >= 0;
    return *found || code == PCRE2_ERROR_NOMATCH ? ROWMILL_OK : complain(regex, code, err);
}

static rowmill_status put_replacement(const rm_sparql_regex *regex, rowmill_bytes text,
                                      rowmill_bytes replacement, rm_buffer *out, rowmill_error *err)
{
    const PCRE2_SIZE *bounds = pcre2_get_ovector_pointer(regex->found);

    for (rm_parser in = rm_parser_of(replacement); in.at < in.end;) {
        const unsigned c = rm_get_byte(&in);
        if ((c != '\\' && c != '$') || (regex->options & PCRE2_LITERAL)) {
            rm_put_byte(out, c);
            continue;
        }
        const unsigned next = rm_get_byte(&in);
        if (c == '$' ? !rm_is_digit((char)next) : next != '\\' && next != '$')
            return rm_fail(err, ROWMILL_BAD_DATA,
                           "in the replacement \"%s\", write $ as \\$ and \\ as \\\\",
                           rm_excerpt_of(replacement).text);
        if (c == '\\') {
            rm_put_byte(out, next);
            continue;
        }
        size_t group = next - '0';
        while (in.at < in.end && rm_is_digit(*in.at) &&
               group * 10 + (size_t)(*in.at - '0') <= regex->groups)
            group = group * 10 + rm_get_byte(&in) - '0';
        if (group <= regex->groups && bounds[2 * group] < bounds[2 * group + 1])
            rm_put(out, text.data + bounds[2 * group], bounds[2 * group + 1] - bounds[2 * group]);
    }
    return ROWMILL_OK;
}

static rowmill_status replace(const rm_sparql_regex *regex, rowmill_bytes text,
                              rowmill_bytes replacement, rm_buffer *out, rowmill_error *err)
{
    const PCRE2_SIZE *bounds = pcre2_get_ovector_pointer(regex->found);
    size_t done = 0;

    for (bool found = true; done < text.size && out->size <= RM_TERM_LIMIT; done = bounds[1]) {
        RM_TRY(find(regex, text, done, &found, err));
        if (!found) {
            rm_put_bytes(out, rm_bytes_from(text, done));
            break;
        }
        if (bounds[1] <= bounds[0])
            return rm_fail(err, ROWMILL_BAD_DATA,
                           "REPLACE cannot take \"%s\", which matches an empty text",
                           rm_excerpt_of(rm_buffer_bytes(&regex->pattern)).text);
        rm_put(out, text.data + done, bounds[0] - done);
        RM_TRY(put_replacement(regex, text, replacement, out, err));
    }
    if (out->size > RM_TERM_LIMIT)
        return rm_fail(err, ROWMILL_UNSUPPORTED, "REPLACE makes a text of more than %zu MiB",
                       RM_TERM_LIMIT / RM_MIB);
    return ROWMILL_OK;
}

static rowmill_status call_regex(rm_scope *scope, const rm_expression *call,
                                 const rm_operand *given, rm_operand *out, rowmill_error *err)
{
    const size_t flags = call->op == RASQAL_EXPR_REGEX ? 2 : 3;
    bool found;

    if (!scope->regexes)
        RM_NEED(scope->regexes = calloc(scope->query->regex_count, sizeof *scope->regexes));
    rm_sparql_regex *regex = &scope->regexes[call->number];
    RM_TRY(compile(regex, given[1].term.text,
                   call->count > flags ? given[flags].term.text : rm_text(""), err));
    if (call->op == RASQAL_EXPR_REGEX) {
        RM_TRY(find(regex, given->term.text, 0, &found, err));
        *out = rm_boolean_operand(found);
    } else {
        RM_TRY(replace(regex, given->term.text, given[2].term.text, &scope->scratch, err));
        *out = rm_string_operand(rm_scope_keep(scope), given->term.language);
    }
    return ROWMILL_OK;
}

rm_operand rm_call_regex_function(rm_scope *scope, const rm_expression *call,
                                  const rm_operand *arguments)
{
    rm_operand result = {0};
    rowmill_error err;

    for (size_t a = 0; a < call->count; a++)
        if (arguments[a].kind != RM_STRING_OPERAND || (a && arguments[a].term.language.size))
            return result;
    rm_scope_check(scope, call_regex(scope, call, arguments, &result, &err), &err);
    return result;
}
