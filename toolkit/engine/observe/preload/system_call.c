/* Call the kernel directly. libc's syscall() would lead back to our wrapper of it. */
#include "preload.h"

long system_call(long number, ...) {
    long words[6];
    TAKE_WORDS(words, number);
#if defined __x86_64__
    register long fourth __asm__("r10") = words[3], fifth __asm__("r8") = words[4], sixth __asm__("r9") = words[5];
    long result = number;
    __asm__ volatile("syscall"
                     : "+a"(result)
                     : "D"(words[0]), "S"(words[1]), "d"(words[2]), "r"(fourth), "r"(fifth), "r"(sixth)
                     : "rcx", "r11", "memory");
#elif defined __aarch64__
    register long which __asm__("x8") = number, first __asm__("x0") = words[0], second __asm__("x1") = words[1];
    register long third __asm__("x2") = words[2], fourth __asm__("x3") = words[3], fifth __asm__("x4") = words[4];
    register long sixth __asm__("x5") = words[5];
    __asm__ volatile("svc 0"
                     : "+r"(first)
                     : "r"(which), "r"(second), "r"(third), "r"(fourth), "r"(fifth), "r"(sixth)
                     : "memory");
    long result = first;
#else
#error "it knows only x86-64 and aarch64"
#endif
    if ((unsigned long)result < -4095UL) return result;
    errno = -result;
    return -1;
}
