// The options of AddressSanitizer.
#pragma once

// A leak is no fault of a kernel, and tk may have preloaded a library of its own.
extern "C" const char* __asan_default_options() { return "detect_leaks=0:verify_asan_link_order=0:symbolize=0"; }
