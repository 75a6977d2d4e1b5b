// Folders, and the paths within them.
#pragma once

#include "base/error.h"
#include "base/list.h"

// Makes a folder that only its owner may enter, and those above it. It may exist already.
bool folder_make(const char *path, Error *error);
// Makes a private folder under $TMPDIR, which is one of the leftovers until it is removed.
const char *folder_make_temporary(Arena *arena, Error *error);
// Removes a folder with all that is in it, following no link.
void folder_remove(const char *path);

// The names in a folder that end in `suffix` and are not hidden, sorted.
bool folder_list(Arena *arena, const char *path, const char *suffix, Strings *names, Error *error);

// The folder that holds `path`, with its final slash; and the name within that folder.
const char *folder_of(Arena *arena, const char *path);
const char *name_in_folder(const char *path);

typedef enum Beside { BESIDE_FOUND, BESIDE_OUTSIDE, BESIDE_MISSING, BESIDE_FAILED } Beside;

// Finds a file that `file` refers to by a relative path, and that must not lie outside its folder,
// even through a link. Gives the real path or, failing that, the one that was expected.
// BESIDE_FAILED leaves the cause in errno.
Beside folder_find_beside(Arena *arena, const char *file, const char *relative, const char **path);
