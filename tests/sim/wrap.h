/* Takes the place of a function, for all callers outside the file that defines it. CMakeLists.txt finds each
 * use of the macro, and tells the linker. The original is real_NAME. */
#pragma once

#define SIM_WRAP(type, name, ...)                                                                            \
    type real_##name(__VA_ARGS__) __asm__("__real_" #name);                                                  \
    type wrap_##name(__VA_ARGS__) __asm__("__wrap_" #name);                                                  \
    type wrap_##name(__VA_ARGS__)
