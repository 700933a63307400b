/* Wrap the functions of libc that start a program: keep the library loaded in it, and redirect the named compilers. */
#include "preload.h"

#include <paths.h>
#include <stdio.h>

/* The further arguments of posix_spawn. NULL stands for an exec. */
struct spawn {
    pid_t *child;
    const void *actions, *attributes;
};

EXPORT int wrap_posix_spawn(pid_t *, const char *, const void *, const void *, char *const[], char *const[])
    __asm__("posix_spawn");

/* Give 0, or the error. An exec goes straight to the kernel, because dlsym is not safe after vfork. */
static int really_start(const struct spawn *spawn, const char *path, char *const arguments[],
                        char *const environment[]) {
    if (!spawn) return system_call(SYS_execve, path, arguments, environment), errno;
    return NEXT_SINCE(posix_spawn, "GLIBC_2.15")(spawn->child, path, spawn->actions, spawn->attributes, arguments,
                                                 environment);
}

static size_t count(char *const words[]) {
    size_t length = 0;
    while (words && words[length]) length++;
    return length;
}

static bool assigns(const char *text, const char *name) {
    return strncmp(text, name, strlen(name)) == 0 && text[strlen(name)] == '=';
}

static size_t preload_size(char *const environment[]) {
    set_up();
    const char *old = lookup(environment, "LD_PRELOAD");
    return sizeof "LD_PRELOAD=:" + (old ? strlen(old) : 0) + (library_path ? strlen(library_path) : 0);
}

/* Fill `added` with the assignments that `environment` lacks, and count them. `preload` is room for one. */
static size_t missing_variables(char *const environment[], char *added[VARIABLES + 1], char *preload) {
    size_t length = 0;
    for (enum variable variable = 0; variable < VARIABLES; variable++) {
        const char *text = assignment(variable);
        if (text && !lookup(environment, variable_names[variable])) added[length++] = (char *)text;
    }
    const char *old = lookup(environment, "LD_PRELOAD");
    if (library_path && !(old && strstr(old, library_path))) {
        char *end = stpcpy(preload, "LD_PRELOAD=");
        if (old && *old) end = stpcpy(stpcpy(end, old), ":"); /* The user's libraries stay first. */
        strcpy(end, library_path);
        added[length++] = preload;
    }
    return length;
}

/* Start exactly this program. */
static int start(const struct spawn *spawn, const char *path, char *const arguments[], char *const environment[],
                 bool redirected) {
    char preload[preload_size(environment)], *complete[count(environment) + VARIABLES + 3];
    size_t length = missing_variables(environment, complete, preload);
    bool new_preload = length && complete[length - 1] == preload;
    if (redirected) complete[length++] = "_TK_REDIRECT=";
    for (char *const *text = environment; text && *text; text++) {
        bool replaced = (new_preload && assigns(*text, "LD_PRELOAD")) || (redirected && assigns(*text, "_TK_REDIRECT"));
        if (!replaced) complete[length++] = *text;
    }
    complete[length] = NULL;

    bool runnable = allows(AT_FDCWD, path, X_OK);
    const char *log = lookup(complete, variable_names[LOG]);
    bool ours = runnable && log && setting(LOG) && strcmp(log, setting(LOG)) == 0; /* A kernel has a log of its own. */
    if (ours) note(EXEC, AT_FDCWD, path);
    if (!runnable) note(allows(AT_FDCWD, path, F_OK) ? PROBED : ABSENT, AT_FDCWD, path);
    int error = really_start(spawn, path, arguments, complete);
    if (ours && error) note(FAILED_EXEC, AT_FDCWD, path);
    return error;
}

/* Run `runner PATH ARGUMENT...`. */
static int start_through(const char *runner, const struct spawn *spawn, const char *path, char *const arguments[],
                         char *const environment[], bool redirected) {
    size_t rest = count(arguments) ? count(arguments) - 1 : 0;
    char *words[rest + 3];
    words[0] = (char *)runner, words[1] = (char *)path, words[rest + 2] = NULL;
    for (size_t index = 0; index < rest; index++) words[index + 2] = arguments[index + 1];
    return start(spawn, runner, words, environment, redirected);
}

/* $_TK_REDIRECT is `NAME:NAME:/LAUNCHER`, or empty. Give the launcher if `path` has one of the names. */
static const char *launcher_for(const char *path, char *const environment[]) {
    const char *names = lookup(environment, variable_names[REDIRECT]) ?: setting(REDIRECT);
    const char *name = strrchr(path, '/') ? strrchr(path, '/') + 1 : path;
    for (const char *end; names && *names != '/' && (end = strchr(names, ':')); names = end + 1) {
        if (strlen(name) == (size_t)(end - names) && strncmp(names, name, end - names) == 0) return strchr(end, '/');
    }
    return NULL;
}

static int run(const struct spawn *spawn, const char *path, char *const arguments[], char *const environment[]) {
    const char *launcher = launcher_for(path, environment);
    /* Python tries an exec in each folder of PATH, so a missing program must fail as usual. A daemon may outlive
     * the launcher. */
    bool redirected = launcher && allows(AT_FDCWD, path, X_OK) && allows(AT_FDCWD, launcher, X_OK);
    if (!redirected) return start(spawn, path, arguments, environment, false);
    note(READ, AT_FDCWD, path);
    return start_through(launcher, spawn, path, arguments, environment, true);
}

static int run_or_interpret(const struct spawn *spawn, const char *path, char *const arguments[],
                            char *const environment[]) {
    int error = run(spawn, path, arguments, environment);
    return error == ENOEXEC && !spawn ? start_through(_PATH_BSHELL, NULL, path, arguments, environment, false) : error;
}

/* As execvp does. libc's own search calls no wrapper. */
static int search(const struct spawn *spawn, const char *name, char *const arguments[], char *const environment[]) {
    if (!*name || strchr(name, '/')) return run_or_interpret(spawn, name, arguments, environment);
    int failure = ENOENT;
    for (const char *folders = lookup(environ, "PATH") ?: "/bin:/usr/bin", *end;; folders = end + 1) {
        size_t length = (end = strchrnul(folders, ':')) - folders;
        char path[length + strlen(name) + 2];
        strcpy(stpcpy(mempcpy(path, folders, length), length ? "/" : ""), name);
        if (allows(AT_FDCWD, path, F_OK)) {
            int error = run_or_interpret(spawn, path, arguments, environment);
            if (error == EACCES) failure = error;
            else if (error != ENOENT) return error;
        } else {
            note(ABSENT, AT_FDCWD, path);
        }
        if (!*end) return failure;
    }
}

static int fail(int error) {
    errno = error;
    return -1;
}

#define EXEC_VECTOR(name, how, environment, ...)                                  \
    WRAP(int, name, (const char *path, char *const arguments[], ##__VA_ARGS__)) { \
        return fail(how(NULL, path, arguments, environment));                     \
    }
EXEC_VECTOR(execv, run, environ)
EXEC_VECTOR(execvp, search, environ)
EXEC_VECTOR(execve, run, given, char *const given[])
EXEC_VECTOR(execvpe, search, given, char *const given[])

#define EXEC_LIST(name, how, environment)                                                         \
    WRAP(int, name, (const char *path, char *first, ...)) {                                       \
        va_list rest;                                                                             \
        size_t length = 0;                                                                        \
        va_start(rest, first);                                                                    \
        for (char *word = first; word; word = va_arg(rest, char *)) length++;                     \
        va_end(rest);                                                                             \
        char *arguments[length + 1];                                                              \
        arguments[0] = first;                                                                     \
        va_start(rest, first);                                                                    \
        for (size_t index = 1; index <= length; index++) arguments[index] = va_arg(rest, char *); \
        char *const *chosen = environment;                                                        \
        va_end(rest);                                                                             \
        return fail(how(NULL, path, arguments, chosen));                                          \
    }
EXEC_LIST(execl, run, environ)
EXEC_LIST(execlp, search, environ)
EXEC_LIST(execle, run, va_arg(rest, char *const *))

WRAP(int, fexecve, (int descriptor, char *const arguments[], char *const environment[])) {
    char path[PATH_MAX];
    if (path_of(descriptor, path) && allows(AT_FDCWD, path, X_OK)) return fail(run(NULL, path, arguments, environment));
    return NEXT(fexecve)(descriptor, arguments, environment);
}

#define SPAWN(name, how)                                                                           \
    WRAP(int, name, (pid_t * child, const char *path, const void *actions, const void *attributes, \
                     char *const arguments[], char *const environment[])) {                        \
        return how(&(struct spawn){child, actions, attributes}, path, arguments, environment);     \
    }
SPAWN(posix_spawn, run)
SPAWN(posix_spawnp, search)

/* system and popen start the shell from inside libc, with `environ`. */
static void before_shell(void) {
    char preload[preload_size(environ)], *added[VARIABLES + 1];
    for (size_t length = missing_variables(environ, added, preload); length--;) putenv(strdup(added[length]));
    note(EXEC, AT_FDCWD, _PATH_BSHELL);
}

WRAP(int, system, (const char *command)) {
    before_shell();
    return NEXT(system)(command);
}

WRAP(FILE *, popen, (const char *command, const char *mode)) {
    before_shell();
    return NEXT(popen)(command, mode);
}
