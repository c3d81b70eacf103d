/* The files behind an input, each as plain UTF-8 bytes that can be read at any offset. Streams,
 * compressed files and other encodings are first copied to a temporary file. */
#ifndef RM_FORMATS_SOURCE_FILE_H
#define RM_FORMATS_SOURCE_FILE_H

#include "base/runtime.h"
#include "fs/file.h"

/* What tells a file that was appended to from one that was written anew. */
typedef struct rm_file_edges {
    uint64_t hash;
    bool ends_mid_line;
} rm_file_edges;

typedef struct rm_source_file {
    const char *path; /* "-" for standard input */
    const char *name; /* for messages */
    rm_file_info info;
    bool has_spare_thread; /* to help with making a copy */
    bool keeps_gzip;       /* a regular file in gzip is not unpacked */
    bool may_be_cut;       /* gzip that is unpacked may end early */
    bool puts_off_copy;    /* a file that needs a copy is only marked as `lacks_copy` */
    bool is_text;          /* so an encoding applies to it */
    bool is_gzip, is_cut, lacks_copy;
    rm_file_edges edges;
    const rm_file *spool; /* where its bytes are, if not under `path`; */
    const char *copy;     /* or else, the path of a file that has them and never changes */
    uint64_t start, size;
} rm_source_file;

static inline bool rm_source_is_copied(const rm_source_file *file)
{
    return file->spool || file->copy;
}

/* The files that the paths name, in order. Folders are read recursively, in name order, leaving out
 * names that start with a dot or an underscore. */
rowmill_status rm_find_files(rm_env *env, const char *const *paths, size_t count, rm_arena *arena,
                             rm_source_file **files, size_t *found, rowmill_error *err);

/* Makes the file readable. If it needs a copy, that is appended to `spool`, which is opened on
 * first use. `encoding` is a name that iconv knows, or NULL. */
rowmill_status rm_source_prepare(const rm_runtime *runtime, rm_source_file *file,
                                 const char *encoding, rm_file *spool, rowmill_error *err);
/* The same, but it leaves the file in `open` for rm_source_read, unless it made a copy. */
rowmill_status rm_source_open(const rm_runtime *runtime, rm_source_file *file, const char *encoding,
                              rm_file *open, rm_file *spool, rowmill_error *err);
/* `open` is the calling thread's, and keeps the latest file open. It fails if the file has changed,
 * unless that was only by growing after a whole line. */
rowmill_status rm_source_read(rm_env *env, const rm_source_file *file, rm_file *open,
                              uint64_t offset, char *to, size_t size, rowmill_error *err);
/* Whether it has grown from within its last line, so that reading it fails. */
bool rm_source_is_outgrown(rm_env *env, const rm_source_file *file);
/* For a file that `ends_mid_line`: lowers `size` to the end of the line before. */
rowmill_status rm_source_drop_unfinished_line(rm_env *env, rm_source_file *file, rm_file *open,
                                              rowmill_error *err);
/* The last extension but for those of a compressor and of log rotation, in lower case; empty if
 * there is none. */
rm_excerpt rm_format_extension(const char *path);

#endif
