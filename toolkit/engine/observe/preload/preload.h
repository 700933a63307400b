/* The library that tk preloads into a build. It logs the paths that each process touches.
 *
 * Its code may run after vfork, in a signal handler and inside malloc. So it takes no lock and allocates nothing.
 * It makes its own system calls through system_call(), since the functions of libc would lead back here.
 */
#pragma once
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#define UNUSED __attribute__((unused))
#define EXPORT __attribute__((visibility("default")))

/* Define `name` under another C name, because the headers of libc declare it differently in each version. */
#define WRAP(type, name, parameters)                   \
    EXPORT type wrap_##name parameters __asm__(#name); \
    type wrap_##name parameters

/* The function that the program would have called without this library. */
#define NEXT(name) NEXT_SINCE(name, NULL)
#define NEXT_SINCE(name, version)                         \
    ({                                                    \
        static __typeof__(wrap_##name) *next;             \
        next ? next : (next = find_next(#name, version)); \
    })

/* Any system call has at most six arguments, and the kernel ignores those that it does not need. */
#define TAKE_WORDS(words, last)                                                \
    va_list rest;                                                              \
    va_start(rest, last);                                                      \
    for (int index = 0; index < 6; index++) words[index] = va_arg(rest, long); \
    va_end(rest)

/* events.py has the same letters. */
enum event {
    READ = 'R',
    TARGET = 'T',   /* The real path of the READ just before, if a link was on the way. */
    PROBED = 'P',   /* It exists. */
    ABSENT = 'A',
    LISTED = 'L',
    WALKED = 'E',   /* libc has listed every folder from here down. */
    SOUGHT = 'N',   /* dlopen was asked for this path, or for the NAME in /NAME. */
    NATIVE = 'M',   /* A compiler was asked to build for this machine's processor. The path is `/`. */
    RESOLVED = 'K', /* The program learnt where the links on this path lead. */
    WROTE = 'W',    /* Nothing is left of what was there before. */
    LIBRARIES = 'D',/* A folder in which the loader searches. */
    EXEC = 'X',     /* A FAILED_EXEC or a STARTED must follow. Otherwise the program ran without this library. */
    FAILED_EXEC = 'F',
    STARTED = 'S',
};

/* The variables that steer the library. They are put back whenever a script drops them. */
enum variable { LOG, REDIRECT, READ_ONLY, VARIABLES };
extern const char *const variable_names[VARIABLES];

/* system_call.c. It works as syscall() does. */
long system_call(long number, ...);

/* process.c */
void set_up(void);
const char *setting(enum variable);    /* Its value when this process started, or NULL. */
const char *assignment(enum variable); /* The same, as NAME=value. */
const char *lookup(char *const environment[], const char *name);
void *find_next(const char *name, const char *version);
extern const char *library_path;

/* log.c. None of these changes errno. */
void open_log(const char *path, const char *program);
void note(enum event, int folder, const char *path);
void note_outcome(enum event, bool succeeded, int folder, const char *path);
void note_read(int descriptor, int folder, const char *path);
#define HASH_START 0xcbf29ce484222325
uint64_t hash(uint64_t value, const char *text);
bool is_noted(uint64_t key); /* Whether `mark_noted` has had this key, from any process of this program. */
void mark_noted(uint64_t key);
bool path_of(int descriptor, char path[PATH_MAX]);
bool allows(int folder, const char *path, int mode);

/* guard.c. If it says yes, it has set errno. */
bool refuses_write(int folder, const char *path, bool follow);
