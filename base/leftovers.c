#define _GNU_SOURCE // syscall, struct dirent64
#include "base/leftovers.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { MOST_PATHS = 64, MOST_PASSES = 4 };

// Whoever exchanges a path for NULL owns it, so the handler needs no lock.
static _Atomic(char *) paths[MOST_PATHS];
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static bool is_watching;

void leftovers_watch(void) {
    static const int signals[] = {SIGINT, SIGTERM, SIGHUP};
    struct sigaction stop = {.sa_handler = leftovers_remove_and_stop}, before;
    sigfillset(&stop.sa_mask);
    for (size_t i = 0; i < sizeof signals / sizeof *signals; i++)
        if (!sigaction(signals[i], NULL, &before) && before.sa_handler != SIG_IGN)
            sigaction(signals[i], &stop, NULL);
    is_watching = true;
}

void leftovers_add(const char *path) {
    if (!is_watching)
        return;
    pthread_mutex_lock(&lock);
    size_t i = 0;
    while (i < MOST_PATHS && paths[i])
        i++;
    if (i < MOST_PATHS)
        paths[i] = strdup(path);
    pthread_mutex_unlock(&lock);
}

void leftovers_forget(const char *path) {
    if (!is_watching)
        return;
    pthread_mutex_lock(&lock);
    for (size_t i = 0; i < MOST_PATHS; i++) {
        const char *known = paths[i];
        if (known && !strcmp(known, path)) {
            free(atomic_exchange(&paths[i], NULL));
            break;
        }
    }
    pthread_mutex_unlock(&lock);
}

static void remove_within(int parent, const char *name);

// opendir and nftw allocate, which a signal handler must not.
static void empty(int folder) {
    struct dirent64 entries[4];
    for (long size; (size = syscall(SYS_getdents64, folder, entries, sizeof entries)) > 0;)
        for (long at = 0; at < size;) {
            const struct dirent64 *entry = (const void *)((const char *)entries + at);
            if (strcmp(entry->d_name, ".") && strcmp(entry->d_name, ".."))
                remove_within(folder, entry->d_name);
            at += entry->d_reclen;
        }
}

// A child process may still be writing there, so one pass may not do.
static void remove_within(int parent, const char *name) {
    if (!unlinkat(parent, name, 0))
        return;
    for (int pass = 0; pass < MOST_PASSES; pass++) {
        int folder = openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
        if (folder < 0)
            return;
        empty(folder);
        close(folder);
        if (!unlinkat(parent, name, AT_REMOVEDIR) || errno != ENOTEMPTY)
            return;
    }
}

void leftovers_remove_and_stop(int signal) {
    for (size_t i = 0; i < MOST_PATHS; i++) {
        const char *path = atomic_exchange(&paths[i], NULL);
        if (path)
            remove_within(AT_FDCWD, path);
    }
    sigaction(signal, &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
    raise(signal);
}
