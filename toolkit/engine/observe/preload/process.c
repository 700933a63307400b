/* Set the library up in a new process, and log what the loader has read. */
#include "preload.h"

#include <link.h>
#include <sys/auxv.h>

#define LONGEST_MODE 16
#define LAST_MODE_ARGUMENT 5 /* As in `git -C FOLDER -c SETTING log`. */

const char *const variable_names[VARIABLES] = {"_TK_LOG", "_TK_REDIRECT", "TK_READ_ONLY"};
const char *library_path;

/* One buffer, so that a process touches few pages. It holds copies, as a program may overwrite its environment. */
static char texts[4 * PATH_MAX];
static char *const executable = texts;
static char *program, *assignments[VARIABLES];

const char *lookup(char *const environment[], const char *name) {
    size_t length = strlen(name);
    for (; environment && *environment; environment++) {
        if (strncmp(*environment, name, length) == 0 && (*environment)[length] == '=') return *environment + length + 1;
    }
    return NULL;
}

const char *assignment(enum variable variable) {
    set_up();
    return assignments[variable];
}

const char *setting(enum variable variable) {
    return assignment(variable) ? strchr(assignments[variable], '=') + 1 : NULL;
}

/* Before glibc 2.36, dlsym(RTLD_NEXT) gives the oldest version of a function. */
void *find_next(const char *name, const char *version) {
    int error = errno;
    void *function = version ? dlvsym(RTLD_NEXT, name, version) : NULL;
    if (!function) function = dlsym(RTLD_NEXT, name);
    errno = error;
    return function;
}

/* The constructors of other libraries run before ours, so any wrapper may be the first to call this. */
void set_up(void) {
    if (program || !environ) return;
    int error = errno;
    system_call(SYS_readlinkat, AT_FDCWD, "/proc/self/exe", executable, PATH_MAX - 1);
    program = executable[0] ? strrchr(executable, '/') + 1 : executable;
    char *spare = executable + strlen(executable) + LONGEST_MODE;
    for (enum variable variable = 0; variable < VARIABLES; variable++) {
        const char *name = variable_names[variable], *value = lookup(environ, name);
        if (value && strlen(name) + strlen(value) + 2 <= (size_t)(texts + sizeof texts - spare)) {
            spare = stpcpy(stpcpy(stpcpy(assignments[variable] = spare, name), "="), value) + 1;
        }
    }
    for (const struct link_map *object = _r_debug.r_map; object; object = object->l_next) {
        if (object->l_ld == _DYNAMIC) library_path = object->l_name;
    }
    if (setting(LOG)) open_log(setting(LOG), program);
    note(STARTED, AT_FDCWD, (const char *)getauxval(AT_EXECFN));
    note(READ, AT_FDCWD, executable); /* For a script, this is its interpreter. */
    errno = error;
}

/* `folders` is a search path of the loader, in which $ORIGIN is the folder of the file `object`. */
static void note_search_path(const char *folders, const char *object) {
    for (const char *end; folders && *folders; folders = *end ? end + 1 : end) {
        end = strchrnul(folders, ':');
        size_t mark = strncmp(folders, "$ORIGIN", 7) == 0 ? 7 : strncmp(folders, "${ORIGIN}", 9) == 0 ? 9 : 0;
        size_t origin = mark && strchr(object, '/') ? strrchr(object, '/') - object : 0, rest = end - folders - mark;
        char folder[origin + rest + 1];
        *(char *)mempcpy(mempcpy(folder, object, origin), folders + mark, rest) = '\0';
        if (folder[0] == '/') note(LIBRARIES, AT_FDCWD, folder);
    }
}

static int hash_object(struct dl_phdr_info *object, size_t size UNUSED, void *key) {
    static unsigned long long loads;
    if (!*(uint64_t *)key) {
        if (loads == object->dlpi_adds) return true;
        loads = object->dlpi_adds;
        *(uint64_t *)key = hash(HASH_START, executable);
    }
    *(uint64_t *)key = hash(*(uint64_t *)key, object->dlpi_name);
    /* A relative path may mean another file in another process. */
    if (object->dlpi_name[0] != '/' && strchr(object->dlpi_name, '/')) *(uint64_t *)key ^= getpid();
    return false;
}

static int note_object(struct dl_phdr_info *object, size_t size UNUSED, void *data UNUSED) {
    const char *path = object->dlpi_name[0] ? object->dlpi_name : executable;
    if (!strchr(path, '/')) return false; /* The kernel's vDSO. */
    if (path != executable) note(READ, AT_FDCWD, path);
    for (const ElfW(Phdr) *part = object->dlpi_phdr; part < object->dlpi_phdr + object->dlpi_phnum; part++) {
        void *start = (void *)(object->dlpi_addr + part->p_vaddr);
        /* Go makes its own system calls. An EXEC that nothing answers says that the program is not observed. */
        if (part->p_type == PT_NOTE && memmem(start, part->p_memsz, "\4\0\0\0Go\0", 8)) note(EXEC, AT_FDCWD, path);
        if (part->p_type != PT_DYNAMIC) continue;
        ElfW(Addr) strings = 0, search_path = 0;
        for (const ElfW(Dyn) *entry = start; entry->d_tag; entry++) {
            if (entry->d_tag == DT_STRTAB) strings = entry->d_un.d_ptr;
            if (entry->d_tag == DT_RPATH || entry->d_tag == DT_RUNPATH) search_path = entry->d_un.d_val;
        }
        if (strings < object->dlpi_addr) strings += object->dlpi_addr; /* The loader leaves a read-only table alone. */
        if (search_path) note_search_path((const char *)(strings + search_path), path);
    }
    return false;
}

static bool constructed;

/* The start-up code of each shared library calls this hook of gprof, so it runs after each dlopen.
 * LD_AUDIT breaks libraries with static TLS, such as jemalloc, and before glibc 2.35 it corrupts registers on
 * aarch64. */
EXPORT void __gmon_start__(void) {
    uint64_t key = 0; /* One look in the log stands for all of them, as most programs start many times. */
    if (constructed) dl_iterate_phdr(hash_object, &key);
    if (!key || is_noted(key)) return;
    dl_iterate_phdr(note_object, NULL);
    mark_noted(key);
}

__attribute__((noinline)) static void note_sought(const char *name) {
    char path[NAME_MAX + 2] = "/";
    if (strchr(name, '/')) note(SOUGHT, AT_FDCWD, name);
    else if (*name && strlen(name) <= NAME_MAX) note(SOUGHT, AT_FDCWD, strcat(path, name));
}

/* The loader finds the caller's RUNPATH by the return address. So this must end in a tail call, as it does at -O2. */
WRAP(void *, dlopen, (const char *name, int flags)) {
    if (name && !(flags & RTLD_NOLOAD)) note_sought(name);
    return NEXT(dlopen)(name, flags);
}

/* What these read counts differently: `cmake -E` is a step of the build, and the others ask git for something. */
static void add_mode(const char *argument) {
    static const char modes[][LONGEST_MODE] = {"cmake -E", "git describe", "git log", "git show", "git rev-parse",
                                               "git rev-list", "git branch", "git tag", "git archive", "git cat-file",
                                               "git ls-tree", "git grep", "git ls-files"};
    size_t length = strlen(program);
    for (size_t index = 0; index < sizeof modes / sizeof *modes; index++) {
        const char *mode = modes[index];
        if (strncmp(mode, program, length) == 0 && mode[length] == ' ' && strcmp(mode + length + 1, argument) == 0) {
            strcpy(program, mode);
            return;
        }
    }
}

__attribute__((constructor)) static void construct(int count, char **arguments) {
    set_up();
    constructed = program && setting(LOG);
    __gmon_start__();
    if (!constructed) return;
    note_search_path(lookup(environ, "LD_LIBRARY_PATH"), executable);
    for (int index = 1; index < count && index <= LAST_MODE_ARGUMENT; index++) add_mode(arguments[index]);
    for (int index = 1; index < count; index++) {
        if (strncmp(arguments[index], "-m", 2) == 0 && strstr(arguments[index], "=native")) note(NATIVE, AT_FDCWD, "/");
    }
}

__attribute__((destructor)) static void destruct(void) { __gmon_start__(); } /* `gcc -pg` takes the hook away. */
