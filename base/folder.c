#define _GNU_SOURCE // nftw
#include "base/folder.h"

#include "base/leftovers.h"

#include <dirent.h>
#include <errno.h>
#include <ftw.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

bool folder_make(const char *path, Error *error) {
    char above[PATH_MAX];
    for (const char *slash = path; *slash && (slash = strchr(slash + 1, '/')) && slash[1];) {
        snprintf(above, sizeof above, "%.*s", (int)(slash - path), path);
        mkdir(above, 0777); // any failure shows below
    }
    struct stat status;
    if (mkdir(path, 0700) && (errno != EEXIST || stat(path, &status) || !S_ISDIR(status.st_mode)))
        return error_set(error, "%s: cannot make the folder: %s", path, strerror(errno));
    return true;
}

const char *folder_make_temporary(Arena *arena, Error *error) {
    const char *parent = getenv("TMPDIR");
    if (!parent || !*parent)
        parent = "/tmp";
    const char *path = mkdtemp(arena_format(arena, "%s/optima-XXXXXX", parent));
    if (path)
        leftovers_add(path);
    else
        error_set(error,
                  "%s: cannot make a temporary folder: %s\n"
                  "  set TMPDIR to a folder that you can write to",
                  parent, strerror(errno));
    return path;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place) {
    (void)status, (void)kind, (void)place;
    remove(path);
    return 0;
}

void folder_remove(const char *path) {
    nftw(path, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
    leftovers_forget(path);
}

bool folder_list(Arena *arena, const char *path, const char *suffix, Strings *names, Error *error) {
    struct dirent **entries;
    int count = scandir(path, &entries, NULL, alphasort);
    if (count < 0)
        return error_set(error, "%s: cannot read the folder: %s", path, strerror(errno));
    for (int i = 0; i < count; i++) {
        const char *name = entries[i]->d_name;
        size_t length = strlen(name);
        if (*name != '.' && length >= strlen(suffix)
            && !strcmp(name + length - strlen(suffix), suffix))
            LIST_PUSH(arena, names, arena_string(arena, name, length));
        free(entries[i]);
    }
    free(entries);
    return true;
}

const char *folder_of(Arena *arena, const char *path) {
    const char *name = name_in_folder(path);
    return name > path ? arena_string(arena, path, name - path) : "./";
}

const char *name_in_folder(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

static bool climbs_out(const char *relative) {
    if (*relative == '/')
        return true;
    for (const char *part = relative; *part; part += *part == '/') {
        size_t length = strcspn(part, "/");
        if (length == 2 && strncmp(part, "..", 2) == 0)
            return true;
        part += length;
    }
    return false;
}

static bool is_inside(const char *resolved, const char *folder) {
    char root[PATH_MAX];
    if (!realpath(folder, root))
        return false;
    size_t length = strcmp(root, "/") == 0 ? 0 : strlen(root);
    return strncmp(resolved, root, length) == 0 && resolved[length] == '/';
}

// Caches such as Hugging Face's make both files links into one other folder, so the folder that
// really holds `file` counts as its own too.
Beside folder_find_beside(Arena *arena, const char *file, const char *relative, const char **path) {
    char resolved[PATH_MAX];
    const char *folder = folder_of(arena, file);
    *path = arena_format(arena, "%s%s", folder, relative);
    if (climbs_out(relative))
        return BESIDE_OUTSIDE;
    const char *real_folder = realpath(file, resolved) ? folder_of(arena, resolved) : folder;
    if (!realpath(*path, resolved)) {
        if (errno != ENOENT)
            return BESIDE_FAILED;
        if (!realpath(arena_format(arena, "%s%s", real_folder, relative), resolved))
            return BESIDE_MISSING;
    }
    *path = arena_format(arena, "%s", resolved);
    return is_inside(resolved, folder) || is_inside(resolved, real_folder) ? BESIDE_FOUND
                                                                           : BESIDE_OUTSIDE;
}
