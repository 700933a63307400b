/* Calls each way that libc has to look at a path, on a file or folder named after the function. */
#define _GNU_SOURCE
#include <dirent.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <fts.h>
#include <ftw.h>
#include <glob.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

int __xstat(int, const char *, struct stat *) __attribute__((weak)); /* As a program for an old glibc calls it. */

int old_glob(const char *, int, void *, glob_t *);
#ifdef __x86_64__
__asm__(".symver old_glob, glob@GLIBC_2.2.5");
#else
__asm__(".symver old_glob, glob@GLIBC_2.17");
#endif

static int visit() { return 0; }

int main(void) {
    char buffer[PATH_MAX];
    struct stat status;
    struct statx extended;
    struct dirent **names;
    glob_t found;
    volatile int flags = O_RDONLY; /* With _FORTIFY_SOURCE, this leads to __open_2. */
    int here = open(".", O_RDONLY | O_DIRECTORY), failures = 0;

    failures += open("read/open", O_RDONLY) < 0;
    failures += open("read/open_2", flags) < 0;
    failures += openat(here, "read/openat", O_RDONLY) < 0;
    failures += !fopen("read/fopen", "r");
    failures += !freopen("read/freopen", "r", stdin);
    failures += syscall(SYS_openat, here, "read/syscall", O_RDONLY) < 0;

    failures += stat("absent/stat", &status) == 0;
    failures += lstat("absent/lstat", &status) == 0;
    failures += fstatat(here, "absent/fstatat", &status, 0) == 0;
    failures += statx(here, "absent/statx", 0, STATX_TYPE, &extended) == 0;
    failures += __xstat(1, "absent/xstat", &status) == 0;
    failures += access("absent/access", F_OK) == 0;
    failures += eaccess("absent/eaccess", F_OK) == 0;
    failures += faccessat(here, "absent/faccessat", F_OK, 0) == 0;
    failures += readlink("absent/readlink", buffer, sizeof buffer) >= 0;
    failures += realpath("absent/realpath", buffer) != NULL;
    failures += chdir("absent/chdir") == 0;
    failures += syscall(SYS_statx, here, "absent/syscall", 0, STATX_TYPE, &extended) == 0;
    failures += dlopen("absent/dlopen", RTLD_NOW) != NULL;
    failures += !realpath("read", NULL);

    failures += !opendir("listed/opendir");
    failures += !fdopendir(open("listed/fdopendir", O_RDONLY));
    failures += scandir("listed/scandir", &names, NULL, NULL) < 0;
    failures += glob("listed/glob/*", 0, NULL, &found) != GLOB_NOMATCH;
    failures += old_glob("listed/old_glob/*", 0, NULL, &found) != GLOB_NOMATCH;
    failures += scandirat(here, "listed/scandirat", &names, NULL, NULL) < 0;
    failures += getdents64(open("listed/getdents", O_RDONLY), buffer, sizeof buffer) < 0;
    failures += syscall(SYS_getdents64, open("listed/syscall", O_RDONLY), buffer, sizeof buffer) < 0;
    failures += ftw("listed/ftw", visit, 1) < 0;
    failures += nftw("listed/nftw", visit, 1, FTW_CHDIR) < 0;
    failures += !fts_read(fts_open((char *[]){"listed/fts", NULL}, FTS_PHYSICAL | FTS_NOCHDIR, NULL));
    return failures;
}
