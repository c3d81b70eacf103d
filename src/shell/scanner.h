/* Reads the DDL's tokens straight from a script. Statements are carried out as they are read, and
 * none has any effect before rm_take_end has accepted its end.
 *
 * Whatever is tried and not found is remembered, for the furthest place only. That makes both the
 * message of a syntax error and the list of completions. */
#ifndef RM_SHELL_SCANNER_H
#define RM_SHELL_SCANNER_H

#include "shell/shell.h"
#include "store/layout_text.h"

#define RM_EXPECTATIONS_LIMIT 32

typedef struct rm_ddl {
    rm_shell *shell;
    rowmill_bytes text;
    bool ends_freely;
    size_t at;      /* of the next token */
    size_t start;   /* of the statement */
    size_t blamed;  /* for a failure: the latest name or value, unless it is set otherwise */
    rm_arena arena; /* it is reset after each statement */

    size_t furthest;
    /* Keywords and symbols, or in lower case a description such as "a name". */
    rowmill_bytes expected[RM_EXPECTATIONS_LIMIT];
    size_t expected_count;
    bool completing; /* then `offers` collects the names that could follow the text */
    rm_texts offers;

    rm_table table; /* that the statement names */
    size_t table_at;
    rm_layout *layout; /* that it defines or edits */
    rm_element_places places;
    bool may_skip; /* the next new element may have IF NOT EXISTS */
    bool skipped;  /* by IF [NOT] EXISTS, so the statement is to change nothing */
} rm_ddl;

typedef rowmill_status (*rm_rule_fn)(rm_ddl *ddl, rowmill_error *err);

/* What to do after some keywords. A list of rules ends with a zeroed one. */
typedef struct rm_rule {
    const char *phrase;
    rm_rule_fn run;
} rm_rule;

static inline bool rm_is_word_byte(char c)
{
    return rm_is_digit(c) || c == '_' || ((c | 0x20) >= 'a' && (c | 0x20) <= 'z');
}

/* Moves to the first token at or after an offset. */
void rm_move_to(rm_ddl *ddl, size_t offset);
/* Just past the semicolon that ends the statement at `offset`; 0 if there is none. */
size_t rm_statement_end(rowmill_bytes text, size_t offset);
/* The statement on one line, for the table's log. */
const char *rm_statement_summary(rm_ddl *ddl);
/* The next token's first byte; NUL at the end. */
char rm_peek(const rm_ddl *ddl);
bool rm_at_name(const rm_ddl *ddl);

/* A phrase is keywords and symbols with spaces between. It is taken whole or not at all. */
bool rm_accept(rm_ddl *ddl, const char *phrase);
rowmill_status rm_expect(rm_ddl *ddl, const char *phrase, rowmill_error *err);
/* Notes something else that could have come here. */
void rm_expect_also(rm_ddl *ddl, const char *description);
/* Fails with all that could have come. */
rowmill_status rm_unexpected(rm_ddl *ddl, rowmill_error *err);
rowmill_status rm_take_rule(rm_ddl *ddl, const rm_rule *rules, rowmill_error *err);

/* Whether the text ends here and is being completed; then rm_offer adds a name that could come. */
bool rm_wants_offers(const rm_ddl *ddl);
rowmill_status rm_offer(rm_ddl *ddl, const char *name, rowmill_error *err);

/* `what` describes the token, as in "a table's name". The texts are in the arena. */
rowmill_status rm_take_string(rm_ddl *ddl, const char *what, const char **out, rowmill_error *err);
/* Bare or in quotes. */
rowmill_status rm_take_name(rm_ddl *ddl, const char *what, const char **out, rowmill_error *err);
/* The same, with dots. */
rowmill_status rm_take_dotted_name(rm_ddl *ddl, const char *what, const char **out,
                                   rowmill_error *err);
rowmill_status rm_take_number(rm_ddl *ddl, int64_t least, int64_t most, int64_t *out,
                              rowmill_error *err);
rowmill_status rm_take_boolean(rm_ddl *ddl, bool *out, rowmill_error *err);
rowmill_status rm_take_term(rm_ddl *ddl, const rm_term *terms, unsigned *out, rowmill_error *err);
rowmill_status rm_take_json(rm_ddl *ddl, const rm_json **out, rowmill_error *err);

/* The items of a list, which may be empty, and the `)` after them. The `(` has been taken. */
typedef rowmill_status (*rm_item_fn)(rm_ddl *ddl, void *context, rowmill_error *err);
rowmill_status rm_take_items(rm_ddl *ddl, rm_item_fn item, void *context, rowmill_error *err);
rowmill_status rm_take_end(rm_ddl *ddl, rowmill_error *err);

/* The reverse of rm_take_string and rm_take_name. Neither writes a control character. */
void rm_put_quoted(rm_buffer *out, const char *text);
void rm_put_name(rm_buffer *out, const char *name);

#endif
