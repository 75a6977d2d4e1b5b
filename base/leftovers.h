// Temporary files and folders, which a command that is told to stop must not leave behind.
#pragma once

// From now on, SIGINT, SIGTERM and SIGHUP call leftovers_remove_and_stop. One that is ignored, as
// SIGHUP is under nohup, stays so. Call it before any thread starts.
void leftovers_watch(void);

// Both have no effect unless leftovers_watch has been called. The path is copied.
void leftovers_add(const char *path);
void leftovers_forget(const char *path);

// Removes them, following no link, and ends the process by that signal. Safe in a signal handler.
void leftovers_remove_and_stop(int signal);
