// As in CANN, a tiling library registers its structs with libregister.so while it is loaded.
#pragma once
extern "C" {
void AddField(const char* type, const char* name, int count, const char* nested);
int AddStruct(const char* name, const char* class_name, void (*add_fields)());
}

#define TILING_TEXT(words) #words
#define BEGIN_TILING_DATA_DEF(name) static void name##Fields() {
#define TILING_DATA_FIELD_DEF(type, name) AddField(TILING_TEXT(type), #name, 1, "")
#define TILING_DATA_FIELD_DEF_ARR(type, count, name) AddField(TILING_TEXT(type), #name, count, "")
#define TILING_DATA_FIELD_DEF_STRUCT(type, name) AddField("struct", #name, 1, #type)
#define END_TILING_DATA_DEF }
#define REGISTER_TILING_DATA_CLASS(op, name) static int op##Registered = AddStruct(#op, #name, name##Fields);
