# Builds for arm64 on another machine, against the libraries in TARN_SYSROOT, and runs the tests under QEMU.
set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR aarch64)
set(CMAKE_C_COMPILER aarch64-linux-gnu-gcc)
set(CMAKE_TRY_COMPILE_PLATFORM_VARIABLES TARN_SYSROOT)
set(CMAKE_SYSROOT ${TARN_SYSROOT})
# Debian's cross compiler would mix in the headers of its own, older C library.
set(CMAKE_C_STANDARD_INCLUDE_DIRECTORIES ${TARN_SYSROOT}/usr/include/aarch64-linux-gnu ${TARN_SYSROOT}/usr/include)
set(CMAKE_CROSSCOMPILING_EMULATOR qemu-aarch64 -L ${TARN_SYSROOT})
set(CMAKE_FIND_ROOT_PATH_MODE_PROGRAM NEVER)
set(CMAKE_FIND_ROOT_PATH_MODE_LIBRARY ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_PACKAGE ONLY)
set(ENV{PKG_CONFIG_SYSROOT_DIR} ${TARN_SYSROOT})
set(ENV{PKG_CONFIG_LIBDIR} ${TARN_SYSROOT}/usr/lib/aarch64-linux-gnu/pkgconfig:${TARN_SYSROOT}/usr/share/pkgconfig)
