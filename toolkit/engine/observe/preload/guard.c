/* Keep a build from writing in the folders that $TK_READ_ONLY lists. This prevents accidents, not attacks. */
#include "preload.h"

static bool real_path(int folder, const char *path, char real[PATH_MAX]) {
    int file = system_call(SYS_openat, folder, path, O_PATH | O_CLOEXEC);
    if (file < 0) return false;
    bool found = path_of(file, real);
    system_call(SYS_close, file);
    return found;
}

static bool real_parent(int folder, const char *path, char real[PATH_MAX]) {
    size_t length = strnlen(path, PATH_MAX);
    while (length > 1 && path[length - 1] == '/') length--;
    while (length && path[length - 1] != '/') length--;
    char parent[length + sizeof "."];
    strcpy(mempcpy(parent, path, length), ".");
    return real_path(folder, parent, real);
}

/* `follow` says that the call would change what a link at `path` points to, and not the link. */
bool refuses_write(int folder, const char *path, bool follow) {
    const char *folders = setting(READ_ONLY);
    if (!folders || !*folders || !path) return false;
    int error = errno;
    char real[PATH_MAX];
    bool known = (follow && real_path(folder, path, real)) || real_parent(folder, path, real);
    for (const char *end; known && *folders; folders = *end ? end + 1 : end) {
        size_t length = (end = strchrnul(folders, ':')) - folders;
        if (length && strncmp(real, folders, length) == 0 && (real[length] == '/' || !real[length])) {
            errno = EROFS;
            return true;
        }
    }
    errno = error;
    return false;
}
