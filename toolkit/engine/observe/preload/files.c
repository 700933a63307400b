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
#define RAW_STAT(folder, flags) syscall(SYS_newfstatat, folder, path, status, flags)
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

/* libc's glob would call its own functions, which no wrapper sees. versions.map keeps older callers away. */
#define GLOB(name)                                                                                           \
    WRAP(int, name, (const char *pattern, int flags, void *on_error, glob_t *found)) {                       \
        if (flags & GLOB_ALTDIRFUNC) return NEXT_SINCE(name, "GLIBC_2.27")(pattern, flags, on_error, found); \
        found->gl_opendir = wrap_opendir;                                                                    \
        found->gl_readdir = (void *)readdir;                                                                 \
        found->gl_closedir = (void *)closedir;                                                               \
        found->gl_stat = (void *)wrap_stat;                                                                  \
        found->gl_lstat = (void *)wrap_lstat;                                                                \
        return NEXT_SINCE(name, "GLIBC_2.27")(pattern, flags | GLOB_ALTDIRFUNC, on_error, found);            \
    }
GLOB(glob)
GLOB(glob64)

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
    return allows(folder, path, F_OK) || syscall(SYS_readlinkat, folder, path, &byte, 1) >= 0;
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
