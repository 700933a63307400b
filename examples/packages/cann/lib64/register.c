// libregister.so: the tiling structs of the libraries that are loaded. The first of a name wins.
#define _GNU_SOURCE
#include <stdio.h>
#include <string.h>

static struct { const char* name; char* json; size_t size; } structs[4096];
static size_t count;
static FILE* json;
static const char* comma;

void AddField(const char* type, const char* name, int size, const char* nested) {
    fprintf(json, "%s{\"dtype\": \"%s\", \"name\": \"%s\", \"arrSize\": %d", comma, type, name, size);
    if (*nested) fprintf(json, ", \"structType\": \"%s\"", nested);
    fputs("}", json);
    comma = ", ";
}

int AddStruct(const char* name, const char* class_name, void (*add_fields)(void)) {
    structs[count].name = name;
    json = open_memstream(&structs[count].json, &structs[count].size);
    fprintf(json, "{\"class_name\": \"%s\", \"fields\": [", class_name);
    comma = "";
    add_fields();
    fputs("]}", json);
    count++;
    return fclose(json);
}

int TbeLoadSoAndSaveToRegistry(const char* path) { return !path; }

int AscendCPyInterfaceGetTilingDefInfo(const char* name, char* answer, size_t size) {
    for (size_t i = 0; i < count; i++)
        if (!strcmp(structs[i].name, name)) return (size_t)snprintf(answer, size, "%s", structs[i].json) < size;
    return 0;
}
