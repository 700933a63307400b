/* Append to the log: a sparse file that all processes of a run map. No descriptor stays open for a program to close. */
#include "preload.h"

#include <sys/mman.h>

#define FIRST_TABLE (1 << 8)
#define LAST_TABLE (1 << 20)
#define PROBES 16

/* events.py knows this layout. An entry is an event's letter, a program's name, an absolute path and a NUL. */
static struct log {
    uint64_t used;
    uint64_t lost;
    uint64_t seen[2 * LAST_TABLE - 2];
    char text[240 << 20];
} *shared;
static const char *program;

void open_log(const char *path, const char *program_name) {
    int file = system_call(SYS_openat, AT_FDCWD, path, O_RDWR | O_CLOEXEC);
    if (file < 0) return;
    if (lseek(file, 0, SEEK_END) == sizeof *shared) {
        void *memory = (void *)system_call(SYS_mmap, NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0L);
        if (memory != MAP_FAILED) {
            system_call(SYS_madvise, memory, sizeof *shared, MADV_RANDOM); /* Reading ahead would fill pages with zeros. */
            shared = memory;
        }
    }
    system_call(SYS_close, file);
    program = program_name;
}

bool allows(int folder, const char *path, int mode) {
    int error = errno;
    bool allowed = system_call(SYS_faccessat, folder, path, mode) == 0;
    errno = error;
    return allowed;
}

bool path_of(int descriptor, char path[PATH_MAX]) {
    if (descriptor == AT_FDCWD) return system_call(SYS_getcwd, path, PATH_MAX) > 0 && path[0] == '/';
    char link[32] = "/proc/self/fd/", *end = link + strlen(link);
    for (int rest = descriptor; rest >= 10; rest /= 10) end++;
    do *end-- = '0' + descriptor % 10;
    while (descriptor /= 10);
    long length = system_call(SYS_readlinkat, AT_FDCWD, link, path, PATH_MAX - 1);
    if (length > 0) path[length] = '\0';
    return length > 0 && path[0] == '/';
}

uint64_t hash(uint64_t value, const char *text) {
    for (; *text; text++) value = (value ^ (unsigned char)*text) * 0x100000001b3; /* FNV-1a */
    return value;
}

/* The slot that holds `key`, or a free one, or NULL. Small tables come first, so a short run touches few pages. */
static uint64_t *slot_for(uint64_t key) {
    uint64_t *table = shared->seen;
    for (size_t size = FIRST_TABLE; size <= LAST_TABLE; table += size, size *= 8) {
        for (size_t probe = 0; probe < PROBES; probe++) {
            uint64_t *slot = &table[((key ^ key >> 32) + probe) % size];
            uint64_t held = __atomic_load_n(slot, __ATOMIC_RELAXED);
            if (held == key || !held) return slot;
        }
    }
    return NULL;
}

bool is_noted(uint64_t key) {
    if (!shared) return true;
    uint64_t *slot = slot_for(key = hash(key, program));
    return slot && __atomic_load_n(slot, __ATOMIC_RELAXED) == key;
}

/* A race for the slot costs only a repeated entry. */
void mark_noted(uint64_t key) {
    uint64_t *slot = slot_for(key = hash(key, program));
    if (slot) __atomic_store_n(slot, key, __ATOMIC_RELAXED);
}

static char *write_entry(char *entry, enum event event, const char *path) {
    entry[0] = '?'; /* It stays if the process is killed before the entry is whole. */
    char *end = stpcpy(stpcpy(entry + 1, program), path) + 1;
    __atomic_store_n(entry, event, __ATOMIC_RELEASE);
    return end;
}

static void append(enum event event, const char *path, int opened) {
    bool counted = event == EXEC || event == FAILED_EXEC || event == STARTED;
    uint64_t key = hash(HASH_START ^ (uint64_t)event << 8, path);
    if (!counted && is_noted(key)) return;

    char target[PATH_MAX];
    bool linked = opened >= 0 && path_of(opened, target) && strcmp(target, path) != 0;
    size_t size = strlen(program) + strlen(path) + 2 + (linked ? strlen(program) + strlen(target) + 2 : 0);
    uint64_t start = __atomic_fetch_add(&shared->used, size, __ATOMIC_RELAXED);
    if (start + size > sizeof shared->text) {
        shared->lost = true;
        return;
    }
    char *end = write_entry(shared->text + start, event, path);
    if (linked) write_entry(end, TARGET, target);
    if (!counted) mark_noted(key);
}

static void note_opened(enum event event, int folder, const char *path, int opened) {
    set_up();
    if (!shared || !path || !*path) return;
    int error = errno;
    char joined[PATH_MAX];
    if (path[0] == '/') {
        append(event, path, opened);
    } else if (path_of(folder, joined) && strlen(joined) + strlen(path) + 2 <= PATH_MAX) {
        stpcpy(stpcpy(joined + strlen(joined), "/"), path);
        append(event, joined, opened);
    } else if (folder != AT_FDCWD || errno != ENOENT) { /* A folder that has been removed holds no input. */
        shared->lost = true;
    }
    errno = error;
}

void note(enum event event, int folder, const char *path) { note_opened(event, folder, path, -1); }

void note_outcome(enum event event, bool succeeded, int folder, const char *path) {
    if (succeeded || errno == EACCES) note(event, folder, path);
    else if (errno == ENOTDIR && allows(folder, path, F_OK)) note(PROBED, folder, path); /* It is a file. */
    else if (errno == ENOENT || errno == ENOTDIR) note(ABSENT, folder, path);
    else if (errno != EFAULT && errno != EBADF && errno != ENAMETOOLONG) note(PROBED, folder, path);
}

void note_read(int descriptor, int folder, const char *path) {
    if (descriptor >= 0) note_opened(READ, folder, path, descriptor);
    else note_outcome(READ, false, folder, path);
}
