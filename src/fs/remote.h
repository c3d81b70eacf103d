/* Paths on S3 and HDFS. fs/file.h leads here for those, and says what each function does. */
#ifndef RM_FS_REMOTE_H
#define RM_FS_REMOTE_H

#include "fs/file.h"

rowmill_status rm_remote_open(const char *path, rm_remote_file **out, rowmill_error *err);
rowmill_status rm_remote_open_sealed(const char *path, uint64_t size, rm_remote_file **out,
                                     rowmill_error *err);
/* Nothing appears until rm_remote_finish, and closing the file before that discards it. */
rowmill_status rm_remote_create(const char *path, rm_remote_file **out, rowmill_error *err);
/* An offset of -1 reads on from the last such read. */
rowmill_status rm_remote_read(rm_remote_file *file, int64_t offset, char *to, size_t size,
                              size_t *got, rowmill_error *err);
rowmill_status rm_remote_append(rm_remote_file *file, rowmill_bytes bytes, rowmill_error *err);
/* Appends `from`, by the server's own means where it will. It may use that up. */
bool rm_remote_can_take(const rm_remote_file *file, const rm_remote_file *from);
rowmill_status rm_remote_take(rm_remote_file *file, const rm_remote_file *from, rowmill_error *err);
rowmill_status rm_remote_finish(rm_remote_file *file, rowmill_error *err);
/* As it was when it was opened. Of a file that was written and finished, its size and identity. */
rm_file_info rm_remote_describe(const rm_remote_file *file);
void rm_remote_close(rm_remote_file *file);

rowmill_status rm_remote_stat(const char *path, rm_file_info *info, rowmill_error *err);
rowmill_status rm_remote_list(const char *folder, rm_arena *arena, rm_listing *out,
                              rowmill_error *err);
rowmill_status rm_remote_make_folders(const char *path, rowmill_error *err);
rowmill_status rm_remote_remove(const char *path, rowmill_error *err);
/* Files and trees, in the order given, but the marks of fs/unfinished.h last. */
rowmill_status rm_remote_remove_entries(const char *folder, const rm_listing *entries,
                                        rowmill_error *err);
rowmill_status rm_remote_remove_tree(const char *path, rowmill_error *err);
bool rm_remote_can_rename(const char *path);
/* Within one cluster. Unless it `replaces` a file, ROWMILL_EXISTS if `to` is taken. */
rowmill_status rm_remote_rename(const char *from, const char *to, bool replaces,
                                rowmill_error *err);

/* Fails unless rm_remote_claim can be relied on in this folder. */
rowmill_status rm_remote_check_claims(const char *folder, rowmill_error *err);
/* Makes a file appear whole; ROWMILL_EXISTS if another has the name. After any other failure,
 * *is_in_doubt says whether it may have appeared, or may yet. */
rowmill_status rm_remote_claim(const char *path, rowmill_bytes bytes, bool *is_in_doubt,
                               rowmill_error *err);

#endif
