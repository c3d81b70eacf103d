/* The shell on a terminal: line editing, history and completion, by libedit. That library is loaded
 * only here, so that other commands need not wait for it. */
#include "cli/table_commands.h"

#include "base/library.h"
#include "base/utf8.h"

#include <histedit.h>
#include <locale.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

#define LIBRARY "libedit.so.2"
#define HISTORY_LENGTH 1000
#define LIST_WIDTH 78

#define FUNCTIONS(X) \
    X(el_init)       \
    X(el_end)        \
    X(el_set)        \
    X(el_wset)       \
    X(el_source)     \
    X(el_gets)       \
    X(el_line)       \
    X(el_insertstr)  \
    X(el_deletestr)  \
    X(history_init)  \
    X(history_end)   \
    X(history)

/* libedit's callbacks carry no context, and a process has one terminal. */
static struct {
    FUNCTIONS(RM_SYMBOL_FIELD)
    rm_shell *shell;
    rm_buffer pending; /* the lines of a statement that is not finished */
} terminal;

static rowmill_status load_library(rowmill_error *err)
{
#define SYMBOL(name) RM_SYMBOL_IN(terminal, name)
    static const rm_symbol symbols[] = {FUNCTIONS(SYMBOL)};
    rowmill_error why;

    if (rm_library_load(LIBRARY, symbols, RM_COUNT(symbols), &why) == ROWMILL_OK)
        return ROWMILL_OK;
    return rm_fail(err, ROWMILL_IO,
                   "the interactive shell needs libedit (%s); install it, or use --expr or --file",
                   why.message);
}

static const char *prompt(EditLine *editor)
{
    (void)editor;
    return terminal.pending.size ? "     -> " : "schema> ";
}

static void list_choices(rm_texts choices)
{
    size_t used = LIST_WIDTH;

    for (size_t i = 0; i < choices.count; i++) {
        const size_t size = strlen(choices.items[i]) + 3;
        const bool wraps = used + size > LIST_WIDTH;
        fprintf(stderr, "%s%s", wraps ? "\n" : "   ", choices.items[i]);
        used = (wraps ? 0 : used) + size;
    }
    fputc('\n', stderr);
}

/* Puts in as much as all the choices share, or else lists them. */
static unsigned char apply_choices(EditLine *editor, rm_texts choices, size_t typed,
                                   rm_arena *arena)
{
    const char *first = choices.items[0];
    size_t shared = strlen(first);

    while (strncmp(first, choices.items[choices.count - 1], shared) != 0)
        shared--;
    shared = rm_utf8_valid_prefix(rm_bytes(first, shared));
    if (choices.count > 1 && shared <= typed) {
        list_choices(choices);
        return CC_REDISPLAY;
    }
    /* A keyword is followed by a space; a name may be followed by a colon. */
    const bool spaced = choices.count == 1 && !strpbrk(first, "abcdefghijklmnopqrstuvwxyz'");
    const char *text = rm_arena_printf(arena, "%.*s%s", (int)shared, first, spaced ? " " : "");
    if (!text)
        return CC_ERROR;
    terminal.el_deletestr(editor, (int)typed);
    return terminal.el_insertstr(editor, text) == 0 ? CC_REFRESH : CC_ERROR;
}

static unsigned char complete(EditLine *editor, int key)
{
    const LineInfo *line = terminal.el_line(editor);
    const size_t earlier = terminal.pending.size, size = (size_t)(line->cursor - line->buffer);
    unsigned char outcome = CC_ERROR;
    rm_arena arena = {0};
    rowmill_error ignored;
    rm_texts choices;
    size_t typed;

    (void)key;
    /* Pasted statements are often indented with tabs. */
    if (earlier && rm_trim(rm_bytes(line->buffer, size)).size == 0)
        return terminal.el_insertstr(editor, "    ") == 0 ? CC_REFRESH : CC_ERROR;
    rm_put(&terminal.pending, line->buffer, size);
    const rowmill_status status = rm_shell_complete(
        terminal.shell, rm_buffer_bytes(&terminal.pending), &arena, &choices, &typed, &ignored);
    terminal.pending.size = earlier;
    if (status == ROWMILL_OK && choices.count)
        outcome = apply_choices(editor, choices, typed, &arena);
    rm_arena_free(&arena);
    return outcome;
}

/* The message, then the line at fault with a mark under the place. */
static void show_fault(rowmill_bytes text, size_t fault, const rowmill_error *err)
{
    size_t start = fault, end = fault;
    int column = 0;

    for (; start && text.data[start - 1] != '\n'; start--)
        column += (text.data[start - 1] & 0xc0) != 0x80;
    while (end < text.size && text.data[end] != '\n')
        end++;
    fprintf(stderr, "rowmill: %s\n  %.*s\n  %*s^\n", err->message, (int)(end - start),
            text.data + start, column, "");
}

static void run_pending(void)
{
    const rm_script script = {.text = rm_buffer_bytes(&terminal.pending)};
    rowmill_error err;

    if (rm_shell_run(terminal.shell, &script, &err) != ROWMILL_OK)
        show_fault(script.text, terminal.shell->fault, &err);
    terminal.shell->out->size = terminal.pending.size = 0;
}

/* A statement is one entry, so that it comes back whole. */
static void remember(History *past, const char *path)
{
    const char *text = terminal.pending.data;
    char *entry = strndup(text, terminal.pending.size - (text[terminal.pending.size - 1] == '\n'));
    HistEvent event;

    if (entry && entry[strspn(entry, " \n")]) {
        terminal.history(past, &event, H_ENTER, entry);
        if (path)
            terminal.history(past, &event, H_SAVE, path);
    }
    free(entry);
}

static rowmill_status read_statements(rm_call *call, EditLine *editor, History *past,
                                      const char *path, rowmill_error *err)
{
    while (!terminal.shell->quit) {
        int size;

        /* An interrupt only clears the statement, but a request to end is obeyed. */
        call->runtime.cancelled = false;
        rm_attach_terminal(call);
        signal(SIGTERM, SIG_DFL);
        signal(SIGHUP, SIG_DFL);
        const char *line = terminal.el_gets(editor, &size);
        if (!line) {
            const bool unfinished = terminal.pending.size;
            terminal.pending.size = 0;
            fputc('\n', stderr);
            if (call->runtime.cancelled)
                continue;
            return unfinished ? rm_fail(err, ROWMILL_BAD_DATA,
                                        "the last statement was not run, as it has no \";\"")
                              : ROWMILL_OK;
        }
        rm_put_text(&terminal.pending, line);
        RM_TRY(rm_buffer_check(&terminal.pending, err));
        if (terminal.pending.size &&
            rm_unfinished_statement(rm_buffer_bytes(&terminal.pending)) == terminal.pending.size) {
            remember(past, path);
            run_pending();
        }
    }
    return ROWMILL_OK;
}

rowmill_status rm_converse(rm_call *call, rm_shell *shell, rowmill_error *err)
{
    const char *home = getenv("HOME"),
               *path = home ? rm_arena_printf(&call->arena, "%s/.rowmill_history", home) : NULL;
    rowmill_status status;
    HistEvent event;

    RM_TRY(load_library(err));
    /* Statements are UTF-8. In the plain C locale, libedit would drop all that is not ASCII. */
    setlocale(LC_CTYPE, "C.UTF-8");
    terminal.shell = shell;
    EditLine *editor = terminal.el_init("rowmill", stdin, stderr, stderr);
    History *past = terminal.history_init();
    if (editor && past) {
        terminal.history(past, &event, H_SETSIZE, HISTORY_LENGTH);
        terminal.history(past, &event, H_SETUNIQUE, 1);
        if (path)
            terminal.history(past, &event, H_LOAD, path);
        terminal.el_set(editor, EL_EDITOR, "emacs");
        terminal.el_set(editor, EL_SIGNAL, 1);
        terminal.el_set(editor, EL_PROMPT, prompt);
        terminal.el_set(editor, EL_HIST, terminal.history, past);
        /* el_set would make copies of these texts that are never freed. */
        terminal.el_wset(editor, EL_ADDFN, L"complete", L"Complete a keyword or name", complete);
        terminal.el_set(editor, EL_BIND, "^I", "complete", NULL);
        terminal.el_set(editor, EL_BIND, "^R", "em-inc-search-prev", NULL);
        terminal.el_source(editor, NULL);
        status = read_statements(call, editor, past, path, err);
    } else {
        status = rm_no_memory(err);
    }
    if (past)
        terminal.history_end(past);
    if (editor)
        terminal.el_end(editor);
    rm_buffer_free(&terminal.pending);
    return status;
}
