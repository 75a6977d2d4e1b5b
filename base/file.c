#include "base/file.h"

#include "base/leftovers.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

static bool cannot(Error *error, const char *verb, const char *path) {
    return error_set(error, "%s: cannot %s: %s", path, verb, strerror(errno));
}

Bytes bytes_of_string(const char *string) {
    return (Bytes){(const uint8_t *)string, strlen(string)};
}

static bool map_open_file(int file, const char *path, uint64_t limit, Bytes *out, Error *error) {
    struct stat status;
    if (fstat(file, &status))
        return cannot(error, "read", path);
    if (S_ISDIR(status.st_mode))
        return error_set(error, "%s: is a directory, not a file", path);
    if (!S_ISREG(status.st_mode))
        return error_set(error, "%s: is not a regular file\n  save it to a file first", path);
    uint64_t size = status.st_size;
    if (limit > SIZE_MAX)
        limit = SIZE_MAX;
    if (size > limit)
        return error_set(error, "%s: is too large: %" PRIu64 " bytes, and the limit is %" PRIu64,
                         path, size, limit);
    const void *data = size ? mmap(NULL, size, PROT_READ, MAP_PRIVATE, file, 0) : "";
    if (data == MAP_FAILED)
        return cannot(error, "map", path);
    *out = (Bytes){data, size};
    return true;
}

bool file_map(const char *path, uint64_t limit, Bytes *out, Error *error) {
    *out = (Bytes){0};
    // Without O_NONBLOCK, opening a pipe would wait for a writer.
    int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (file < 0)
        return cannot(error, "open", path);
    bool mapped = map_open_file(file, path, limit, out, error);
    close(file);
    return mapped;
}

void file_unmap(Bytes *bytes) {
    if (bytes->data && bytes->size)
        munmap((void *)bytes->data, bytes->size);
    *bytes = (Bytes){0};
}

const char *file_read_text(Arena *arena, const char *path, uint64_t limit, Error *error) {
    Bytes file;
    if (!file_map(path, limit, &file, error))
        return NULL;
    const char *text = arena_string(arena, (const char *)file.data, file.size);
    file_unmap(&file);
    return text;
}

static bool same_file(const struct stat *a, const struct stat *b) {
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

bool file_is_same(const char *a, const char *b) {
    struct stat first, second;
    return !stat(a, &first) && !stat(b, &second) && same_file(&first, &second);
}

// This and the next three leave the cause of a failure in errno.
static bool write_parts(int file, const Bytes *parts, size_t count) {
    static const uint8_t zeros[4096];
    for (const Bytes *part = parts; count--; part++) {
        for (size_t done = 0; done < part->size;) {
            size_t left = part->size - done;
            ssize_t written = part->data
                                  ? write(file, part->data + done, left)
                                  : write(file, zeros, left < sizeof zeros ? left : sizeof zeros);
            if (written >= 0)
                done += written;
            else if (errno != EINTR)
                return false;
        }
    }
    return true;
}

bool file_append(int file, Bytes bytes) {
    return write_parts(file, &bytes, 1);
}

static bool write_and_close(int file, const Bytes *parts, size_t count, bool syncs) {
    if (file < 0)
        return false;
    bool written = write_parts(file, parts, count) && (!syncs || !fsync(file));
    return !close(file) && written;
}

static bool write_and_rename(const char *path, const Bytes *parts, size_t count, bool is_private) {
    const char *slash = strrchr(path, '/');
    int folder_length = slash ? (int)(slash + 1 - path) : 0;
    char temporary[PATH_MAX + 64];
    int file;
    unsigned attempt = 0;
    do { // not mkstemp, whose files ignore the umask
        snprintf(temporary, sizeof temporary, "%.*s.optima-%ld-%u.tmp", folder_length, path,
                 (long)getpid(), attempt++);
        file = open(temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, is_private ? 0600 : 0666);
    } while (file < 0 && errno == EEXIST);
    if (file < 0)
        return false;
    leftovers_add(temporary);
    bool written = write_and_close(file, parts, count, is_private) && !rename(temporary, path);
    int cause = errno;
    if (!written)
        unlink(temporary);
    leftovers_forget(temporary);
    errno = cause;
    return written;
}

bool file_write(const char *path, const Bytes *parts, size_t count, Error *error) {
    struct stat status, output;
    char resolved[PATH_MAX];
    bool written;
    if (lstat(path, &status))
        written = write_and_rename(path, parts, count, false);
    else if (stat(path, &status))
        return error_set(error, "%s: cannot write: it is a broken symbolic link", path);
    else if (!fstat(STDOUT_FILENO, &output) && same_file(&status, &output))
        written = write_parts(STDOUT_FILENO, parts, count); // keeps the effect of a shell's >>
    else if (!S_ISREG(status.st_mode))
        written = write_and_close(open(path, O_WRONLY | O_CLOEXEC), parts, count, false);
    else // a link stays, and what it names is replaced
        written = realpath(path, resolved) && write_and_rename(resolved, parts, count, false);
    return written || cannot(error, "write", path);
}

bool file_sync(const char *path, Error *error) {
    return write_and_close(open(path, O_RDONLY | O_CLOEXEC), NULL, 0, true)
           || cannot(error, "write", path);
}

bool file_write_private(const char *path, Bytes contents, Error *error) {
    if (!write_and_rename(path, &contents, 1, true))
        return cannot(error, "write", path);
    char copy[PATH_MAX];
    snprintf(copy, sizeof copy, "%s", path);
    return file_sync(dirname(copy), error);
}

void file_remove_unfinished(const char *folder) {
    DIR *entries = opendir(folder);
    if (!entries)
        return;
    int descriptor = dirfd(entries);
    for (struct dirent *entry; descriptor >= 0 && (entry = readdir(entries));)
        if (!fnmatch(".optima-*.tmp", entry->d_name, 0))
            unlinkat(descriptor, entry->d_name, 0);
    closedir(entries);
}
