#include "shell/grammar.h"

#include <stdlib.h>
#include <strings.h>

#define SCRIPT_DEPTH_LIMIT 16
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

rowmill_status rm_shell_start(rm_shell *shell, rm_runtime *runtime, const char *instance,
                              rm_buffer *out, rowmill_error *err)
{
    *shell = (rm_shell){.runtime = runtime, .out = out};
    return rm_instance_name_parse(instance, shell->instance, err);
}

/* The words that need no semicolon. */
typedef enum lone_word { NO_WORD, NOTHING, HELP, QUIT } lone_word;

static lone_word accept_lone_word(rm_ddl *ddl)
{
    if (rm_peek(ddl) == ';' && rm_accept(ddl, ";"))
        return NOTHING;
    if (rm_accept(ddl, "HELP"))
        return HELP;
    return rm_accept(ddl, "QUIT") || rm_accept(ddl, "EXIT") ? QUIT : NO_WORD;
}

static rowmill_status run_statement(rm_ddl *ddl, rowmill_error *err)
{
    rm_shell *shell = ddl->shell;

    ddl->start = ddl->blamed = ddl->at;
    RM_TRY(rm_check_cancelled(shell->runtime, err));
    const lone_word word = accept_lone_word(ddl);
    rm_put_text(shell->out, word == HELP ? rm_shell_help : "");
    shell->quit = word == QUIT;
    RM_TRY(word == NO_WORD ? rm_take_statement(ddl, err) : ROWMILL_OK);
    RM_TRY(rm_buffer_check(shell->out, err));
    if (!shell->print)
        return ROWMILL_OK;
    const rowmill_status status = shell->print(shell->out, err);
    shell->out->size = 0;
    return status;
}

rowmill_status rm_shell_run(rm_shell *shell, const rm_script *script, rowmill_error *err)
{
    const size_t mark =
        rm_starts_with(script->text, rm_text(BYTE_ORDER_MARK)) ? strlen(BYTE_ORDER_MARK) : 0;
    rm_ddl ddl = {.shell = shell,
                  .text = script->text.size ? rm_bytes_from(script->text, mark) : rm_text(""),
                  .ends_freely = script->ends_freely};
    rowmill_status status = ROWMILL_OK;

    if (shell->depth == SCRIPT_DEPTH_LIMIT)
        return rm_fail(err, ROWMILL_UNSUPPORTED, "scripts can load each other at most %d deep",
                       SCRIPT_DEPTH_LIMIT);
    shell->depth++;
    shell->located = false;
    for (rm_move_to(&ddl, 0); status == ROWMILL_OK && !shell->quit && ddl.at < ddl.text.size;) {
        status = run_statement(&ddl, err);
        rm_leave_table(&ddl);
        rm_arena_reset(&ddl.arena);
        ddl.places = (rm_element_places){0};
        ddl.may_skip = ddl.skipped = false;
    }
    rm_arena_free(&ddl.arena);
    shell->depth--;
    if (status == ROWMILL_OK)
        return status;
    if (!shell->located)
        rm_locate_fault(ddl.text, ddl.blamed, script->file, err);
    shell->located = true;
    shell->fault = mark + ddl.blamed;
    return err->status = status == ROWMILL_INVALID ? ROWMILL_BAD_DATA : status;
}

rowmill_status rm_run_ddl(rm_runtime *runtime, const char *instance, rowmill_bytes text,
                          rm_buffer *out, rowmill_error *err)
{
    rm_shell shell;

    RM_TRY(rm_shell_start(&shell, runtime, instance, out, err));
    return rm_shell_run(&shell, &(rm_script){.text = text, .ends_freely = true}, err);
}

size_t rm_unfinished_statement(rowmill_bytes text)
{
    rm_ddl ddl = {.text = text};

    for (rm_move_to(&ddl, 0); ddl.at < text.size;) {
        if (accept_lone_word(&ddl) != NO_WORD)
            continue;
        const size_t end = rm_statement_end(text, ddl.at);
        if (!end)
            break;
        rm_move_to(&ddl, end);
    }
    return ddl.at;
}

static rowmill_status add_completion(rowmill_bytes candidate, rowmill_bytes typed, rm_arena *arena,
                                     rm_texts *out, rowmill_error *err)
{
    const char *copy;

    if (candidate.size < typed.size || strncasecmp(candidate.data, typed.data, typed.size) != 0)
        return ROWMILL_OK;
    RM_NEED(copy = rm_arena_copy(arena, candidate));
    RM_PUSH(out->items, out->count, arena, copy);
    return ROWMILL_OK;
}

static rowmill_status add_name(const char *name, rowmill_bytes typed, rm_arena *arena,
                               rm_texts *out, rowmill_error *err)
{
    rm_buffer spelling = {0};

    if (strncasecmp(name, typed.data, typed.size) != 0)
        return ROWMILL_OK;
    rm_put_name(&spelling, name);
    const rowmill_status status =
        spelling.failed ? rm_no_memory(err)
                        : add_completion(rm_buffer_bytes(&spelling), rm_text(""), arena, out, err);
    rm_buffer_free(&spelling);
    return status;
}

static int compare_texts(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static rowmill_status list_completions(const rm_ddl *ddl, rowmill_bytes typed, rm_arena *arena,
                                       rm_texts *out, rowmill_error *err)
{
    for (size_t i = 0; ddl->furthest == ddl->text.size && i < ddl->expected_count; i++)
        if (ddl->expected[i].data[0] >= 'A' && ddl->expected[i].data[0] <= 'Z')
            RM_TRY(add_completion(ddl->expected[i], typed, arena, out, err));
    for (size_t i = 0; i < ddl->offers.count; i++)
        RM_TRY(add_name(ddl->offers.items[i], typed, arena, out, err));
    if (out->count)
        qsort(out->items, out->count, sizeof *out->items, compare_texts);
    return ROWMILL_OK;
}

rowmill_status rm_shell_complete(const rm_shell *shell, rowmill_bytes text, rm_arena *arena,
                                 rm_texts *out, size_t *typed, rowmill_error *err)
{
    rm_shell copy = *shell;
    rm_ddl ddl = {.shell = &copy, .text = text, .completing = true};
    rowmill_error ignored;

    while (ddl.text.size && rm_is_word_byte(text.data[ddl.text.size - 1]))
        ddl.text.size--;
    *typed = text.size - ddl.text.size;
    *out = (rm_texts){0};
    ddl.at = ddl.start = rm_unfinished_statement(ddl.text);
    accept_lone_word(&ddl);
    rm_take_statement(&ddl, &ignored);
    const rowmill_status status =
        list_completions(&ddl, rm_bytes_from(text, ddl.text.size), arena, out, err);
    rm_leave_table(&ddl);
    rm_arena_free(&ddl.arena);
    return status;
}
