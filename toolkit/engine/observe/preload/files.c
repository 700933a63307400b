/* Wrap the functions of libc that take a path. */
#include "preload.h"

#include <dirent.h>
#include <glob.h>
#include <stdio.h>

#define UNPACK(...) __VA_ARGS__

/* Opening */

static bool writes(int flags) { return (flags & O_ACCMODE) != O_RDONLY || flags & (O_CREAT | O_TRUNC); }

/* Ask before the call. Otherwise a file that is opened for writing keeps its old content. */
static bool starts_empty(int folder, const char *path, int flags) {
    return flags & O_TRUNC || (flags & O_CREAT && (flags & O_EXCL || !allows(folder, path, F_OK)));
}

static void note_open(int descriptor, int folder, const char *path, int flags, bool empty) {
    if (empty) {
        if (descriptor >= 0) note(WROTE, folder, path);
    } else if (flags & (O_PATH | O_DIRECTORY)) {
        note_outcome(RESOLVED, descriptor >= 0, folder, path); /* Paths from this descriptor are logged as real ones. */
    } else if ((flags & O_ACCMODE) != O_WRONLY) {
        note_read(descriptor, folder, path);
    }
}

#define OPEN(name, parameters, arguments, folder, prologue)                \
    WRAP(int, name, parameters) {                                          \
        prologue;                                                          \
        if (writes(flags) && refuses_write(folder, path, true)) return -1; \
        bool empty = starts_empty(folder, path, flags);                    \
        int descriptor = NEXT(name) arguments;                             \
        note_open(descriptor, folder, path, flags, empty);                 \
        return descriptor;                                                 \
    }

#define TAKE_MODE                                                                                 \
    va_list rest;                                                                                 \
    va_start(rest, flags);                                                                        \
    mode_t mode = flags & O_CREAT || (flags & O_TMPFILE) == O_TMPFILE ? va_arg(rest, mode_t) : 0; \
    va_end(rest)

static int flags_of(const char *mode) {
    int access = strchr(mode, '+') ? O_RDWR : mode[0] == 'r' ? O_RDONLY : O_WRONLY;
    return access | (mode[0] == 'w' ? O_CREAT | O_TRUNC : mode[0] == 'a' ? O_CREAT : 0);
}

#define FOPEN(name, parameters, arguments)                                     \
    WRAP(FILE *, name, parameters) {                                           \
        int flags = flags_of(mode);                                            \
        if (writes(flags) && refuses_write(AT_FDCWD, path, true)) return NULL; \
        bool empty = starts_empty(AT_FDCWD, path, flags);                      \
        FILE *stream = NEXT(name) arguments;                                   \
        note_open(stream ? fileno(stream) : -1, AT_FDCWD, path, flags, empty); \
        return stream;                                                         \
    }

#define OPEN_FAMILY(bits)                                                                                     \
    OPEN(open##bits, (const char *path, int flags, ...), (path, flags, mode), AT_FDCWD, TAKE_MODE)            \
    OPEN(openat##bits, (int at, const char *path, int flags, ...), (at, path, flags, mode), at, TAKE_MODE)    \
    OPEN(__open##bits##_2, (const char *path, int flags), (path, flags), AT_FDCWD, )                          \
    OPEN(__openat##bits##_2, (int at, const char *path, int flags), (at, path, flags), at, )                  \
    OPEN(creat##bits, (const char *path, mode_t mode), (path, mode), AT_FDCWD, int flags = O_CREAT | O_TRUNC) \
    FOPEN(fopen##bits, (const char *path, const char *mode), (path, mode))                                    \
    FOPEN(freopen##bits, (const char *path, const char *mode, FILE *old), (path, mode, old))
OPEN_FAMILY()
OPEN_FAMILY(64)

/* Probing and listing */

#define LOOK(type, name, parameters, call, event, succeeded, folder) \
    WRAP(type, name, parameters) {                                   \
        type result = call;                                          \
        note_outcome(event, succeeded, folder, path);                \
        return result;                                               \
    }
#define PROBE(name, parameters, call, folder) LOOK(int, name, parameters, call, PROBED, result == 0, folder)

/* Programs for glibc before 2.33 call __xstat, and later ones call stat. dlsym finds only one of the two. */
#define RAW_STAT(folder, flags) system_call(SYS_newfstatat, folder, path, status, flags)
#define STAT(name, old_name, parameters, arguments, folder, flags)                               \
    PROBE(name, parameters, NEXT(name) ? NEXT(name) arguments : RAW_STAT(folder, flags), folder) \
    PROBE(old_name, (int version UNUSED, UNPACK parameters), RAW_STAT(folder, flags), folder)

#define STAT_FAMILY(bits)                                                                                              \
    STAT(stat##bits, __xstat##bits, (const char *path, void *status), (path, status), AT_FDCWD, 0)                     \
    STAT(lstat##bits, __lxstat##bits, (const char *path, void *status), (path, status), AT_FDCWD, AT_SYMLINK_NOFOLLOW) \
    STAT(fstatat##bits, __fxstatat##bits, (int at, const char *path, void *status, int flags),                         \
         (at, path, status, flags), at, flags)
STAT_FAMILY()
STAT_FAMILY(64)

PROBE(statx, (int at, const char *path, int flags, unsigned mask, void *status),
      NEXT(statx)(at, path, flags, mask, status), at)
PROBE(access, (const char *path, int mode), NEXT(access)(path, mode), AT_FDCWD)
PROBE(eaccess, (const char *path, int mode), NEXT(eaccess)(path, mode), AT_FDCWD)
PROBE(euidaccess, (const char *path, int mode), NEXT(euidaccess)(path, mode), AT_FDCWD)
PROBE(faccessat, (int at, const char *path, int mode, int flags), NEXT(faccessat)(at, path, mode, flags), at)

#define READLINK(name, parameters, arguments, folder) \
    LOOK(ssize_t, name, parameters, NEXT(name) arguments, RESOLVED, result >= 0, folder)
READLINK(readlink, (const char *path, char *to, size_t size), (path, to, size), AT_FDCWD)
READLINK(readlinkat, (int at, const char *path, char *to, size_t size), (at, path, to, size), at)
READLINK(__readlink_chk, (const char *path, char *to, size_t size, size_t room), (path, to, size, room), AT_FDCWD)
READLINK(__readlinkat_chk, (int at, const char *path, char *to, size_t size, size_t room),
         (at, path, to, size, room), at)

#define REALPATH(name, parameters, call) LOOK(char *, name, parameters, call, RESOLVED, result, AT_FDCWD)
REALPATH(realpath, (const char *path, char *to), NEXT_SINCE(realpath, "GLIBC_2.3")(path, to))
REALPATH(__realpath_chk, (const char *path, char *to, size_t room), NEXT(__realpath_chk)(path, to, room))
REALPATH(canonicalize_file_name, (const char *path), NEXT(canonicalize_file_name)(path))

WRAP(int, chdir, (const char *path)) {
    note(allows(AT_FDCWD, path, F_OK) ? RESOLVED : ABSENT, AT_FDCWD, path); /* Afterwards, `path` means another. */
    return NEXT(chdir)(path);
}

LOOK(void *, opendir, (const char *path), NEXT(opendir)(path), LISTED, result, AT_FDCWD)

WRAP(void *, fdopendir, (int descriptor)) {
    void *folder = NEXT(fdopendir)(descriptor);
    if (folder) note(LISTED, descriptor, ".");
    return folder;
}

#define SCANDIR(name)                                                         \
    LOOK(int, name, (const char *path, void *names, void *keep, void *order), \
         NEXT(name)(path, names, keep, order), LISTED, result >= 0, AT_FDCWD)
SCANDIR(scandir)
SCANDIR(scandir64)

LOOK(int, scandirat, (int at, const char *path, void *names, void *keep, void *order),
     NEXT(scandirat)(at, path, names, keep, order), LISTED, result >= 0, at)
LOOK(int, scandirat64, (int at, const char *path, void *names, void *keep, void *order),
     NEXT(scandirat64)(at, path, names, keep, order), LISTED, result >= 0, at)

WRAP(ssize_t, getdents64, (int descriptor, void *to, size_t size)) {
    ssize_t length = system_call(SYS_getdents64, descriptor, to, size);
    if (length >= 0) note(LISTED, descriptor, ".");
    return length;
}

/* These walk a tree with libc's own functions, which no wrapper sees. */
#define WALK_FAMILY(bits)                                                            \
    WRAP(int, ftw##bits, (const char *path, void *visit, int most)) {                \
        note(WALKED, AT_FDCWD, path);                                                \
        return NEXT(ftw##bits)(path, visit, most);                                   \
    }                                                                                \
    WRAP(int, nftw##bits, (const char *path, void *visit, int most, int flags)) {    \
        note(WALKED, AT_FDCWD, path);                                                \
        return NEXT_SINCE(nftw##bits, "GLIBC_2.3.3")(path, visit, most, flags);      \
    }                                                                                \
    WRAP(void *, fts##bits##_open, (char *const paths[], int flags, void *order)) {  \
        for (char *const *path = paths; *path; path++) note(WALKED, AT_FDCWD, *path); \
        return NEXT(fts##bits##_open)(paths, flags, order);                          \
    }
WALK_FAMILY()
WALK_FAMILY(64)

/* glob can be given functions to use in place of libc's own. */
#define GLOB(wrapper, name, version)                                                         \
    WRAP(int, wrapper, (const char *pattern, int flags, void *on_error, glob_t *found)) {    \
        if (!(flags & GLOB_ALTDIRFUNC)) {                                                    \
            found->gl_opendir = wrap_opendir;                                                \
            found->gl_readdir = (void *)readdir;                                             \
            found->gl_closedir = (void *)closedir;                                           \
            found->gl_stat = (void *)wrap_stat;                                              \
            found->gl_lstat = (void *)wrap_lstat;                                            \
        }                                                                                    \
        return NEXT_SINCE(name, version)(pattern, flags | GLOB_ALTDIRFUNC, on_error, found); \
    }
#ifdef __x86_64__
#define OLDEST "GLIBC_2.2.5"
#else
#define OLDEST "GLIBC_2.17"
#endif
#define GLOB_FAMILY(bits)                        \
    GLOB(glob##bits, glob##bits, "GLIBC_2.27")   \
    GLOB(old_glob##bits, glob##bits, OLDEST)     \
    __asm__(".symver old_glob" #bits ", glob" #bits "@" OLDEST);
GLOB_FAMILY()
GLOB_FAMILY(64)

/* System calls by number. Memory allocators make them while they start, so this must not call dlsym. */

#define SYS_OPENAT2 437 /* Older headers lack these two. They are the same on every machine. */
#define SYS_FACCESSAT2 439

static long open_by_number(long number, const long *words, int folder, const char *path, int flags) {
    if (writes(flags) && refuses_write(folder, path, true)) return -1;
    bool empty = starts_empty(folder, path, flags);
    long descriptor = system_call(number, words[0], words[1], words[2], words[3]);
    note_open(descriptor, folder, path, flags, empty);
    return descriptor;
}

static long look_by_number(long number, const long *words, enum event event, int folder, const char *path) {
    long result = system_call(number, words[0], words[1], words[2], words[3], words[4]);
    note_outcome(event, result >= 0, folder, path);
    return result;
}

WRAP(long, syscall, (long number, ...)) {
    long words[6];
    TAKE_WORDS(words, number);
    char *first = (char *)words[0], *second = (char *)words[1];
    switch (number) {
#ifdef __x86_64__
    case SYS_open: return open_by_number(number, words, AT_FDCWD, first, words[1]);
    case SYS_stat:
    case SYS_lstat:
    case SYS_access: return look_by_number(number, words, PROBED, AT_FDCWD, first);
    case SYS_readlink: return look_by_number(number, words, RESOLVED, AT_FDCWD, first);
    case SYS_getdents:
#endif
    case SYS_getdents64: return look_by_number(number, words, LISTED, words[0], ".");
    case SYS_openat: return open_by_number(number, words, words[0], second, words[2]);
    case SYS_OPENAT2: return open_by_number(number, words, words[0], second, words[2] ? *(uint64_t *)words[2] : 0);
#ifdef SYS_statx
    case SYS_statx:
#endif
    case SYS_newfstatat:
    case SYS_faccessat:
    case SYS_FACCESSAT2: return look_by_number(number, words, PROBED, words[0], second);
    case SYS_readlinkat: return look_by_number(number, words, RESOLVED, words[0], second);
    case SYS_execve: return execve(first, (char **)words[1], (char **)words[2]);
    default: return system_call(number, words[0], words[1], words[2], words[3], words[4], words[5]);
    }
}

/* Writing */

/* `matters` is false if the call will fail anyway: `mkdir -p` and `rm -f` must get the error that they expect. */
#define WRITE(name, parameters, arguments, folder, matters, before)                         \
    WRAP(int, name, parameters) {                                                           \
        if (setting(READ_ONLY) && matters && refuses_write(folder, path, false)) return -1; \
        before;                                                                             \
        int result = NEXT(name) arguments;                                                  \
        if (result >= 0) note(WROTE, folder, path);                                         \
        return result;                                                                      \
    }
#define CREATE(name, parameters, arguments, folder) \
    WRITE(name, parameters, arguments, folder, !allows(folder, path, F_OK), )
#define REMOVE(name, parameters, arguments, folder) WRITE(name, parameters, arguments, folder, is_there(folder, path), )
#define LINK(name, parameters, arguments, old_folder, folder) \
    WRITE(name, parameters, arguments, folder, true, note_source(old_folder, old))
#define RENAME(name, parameters, arguments, old_folder, folder) \
    WRITE(name, parameters, arguments, folder, true,            \
          if (refuses_write(old_folder, old, false)) return -1; note_source(old_folder, old))

static bool is_there(int folder, const char *path) {
    char byte;
    return allows(folder, path, F_OK) || system_call(SYS_readlinkat, folder, path, &byte, 1) >= 0;
}

static void note_source(int folder, const char *path) {
    note(allows(folder, path, F_OK) ? READ : ABSENT, folder, path);
}

CREATE(mkdir, (const char *path, mode_t mode), (path, mode), AT_FDCWD)
CREATE(mkdirat, (int at, const char *path, mode_t mode), (at, path, mode), at)
CREATE(mkfifo, (const char *path, mode_t mode), (path, mode), AT_FDCWD)
CREATE(symlink, (const char *to, const char *path), (to, path), AT_FDCWD)
CREATE(symlinkat, (const char *to, int at, const char *path), (to, at, path), at)
REMOVE(unlink, (const char *path), (path), AT_FDCWD)
REMOVE(unlinkat, (int at, const char *path, int flags), (at, path, flags), at)
REMOVE(remove, (const char *path), (path), AT_FDCWD)
REMOVE(rmdir, (const char *path), (path), AT_FDCWD)
LINK(link, (const char *old, const char *path), (old, path), AT_FDCWD, AT_FDCWD)
LINK(linkat, (int from, const char *old, int at, const char *path, int flags), (from, old, at, path, flags), from, at)
RENAME(rename, (const char *old, const char *path), (old, path), AT_FDCWD, AT_FDCWD)
RENAME(renameat, (int from, const char *old, int at, const char *path), (from, old, at, path), from, at)
RENAME(renameat2, (int from, const char *old, int at, const char *path, unsigned flags),
       (from, old, at, path, flags), from, at)

#define MKSTEMP_FAMILY(bits)                                                   \
    CREATE(mkstemp##bits, (char *path), (path), AT_FDCWD)                      \
    CREATE(mkstemps##bits, (char *path, int suffix), (path, suffix), AT_FDCWD) \
    CREATE(mkostemp##bits, (char *path, int flags), (path, flags), AT_FDCWD)   \
    CREATE(mkostemps##bits, (char *path, int suffix, int flags), (path, suffix, flags), AT_FDCWD)
MKSTEMP_FAMILY()
MKSTEMP_FAMILY(64)

WRAP(char *, mkdtemp, (char *path)) {
    char *made = refuses_write(AT_FDCWD, path, false) ? NULL : NEXT(mkdtemp)(path);
    if (made) note(WROTE, AT_FDCWD, path);
    return made;
}

#define CHANGE(name, parameters, arguments, folder) \
    WRAP(int, name, parameters) { return refuses_write(folder, path, true) ? -1 : NEXT(name) arguments; }
CHANGE(chmod, (const char *path, mode_t mode), (path, mode), AT_FDCWD)
CHANGE(fchmodat, (int at, const char *path, mode_t mode, int flags), (at, path, mode, flags), at)
CHANGE(truncate, (const char *path, off_t size), (path, size), AT_FDCWD)
CHANGE(truncate64, (const char *path, off_t size), (path, size), AT_FDCWD)
