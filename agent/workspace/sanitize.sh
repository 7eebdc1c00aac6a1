#!/bin/sh
# Stands in for a build tool during a sanitizer build, and acts by the name that it is called by.
#
#   bin/*              first on PATH: compilers, go and strip
#   gcc/cc1, collect2  in COMPILER_PATH: instrument for gcc, however it is named
#   gcc/rustc-wrapper  Cargo's RUSTC_WRAPPER
#
# PERFCTL_SANITIZERS is a list as for -fsanitize, and PERFCTL_SANITIZER_FLAGS has the flags that gcc
# and clang share. clang takes its own from CCC_OVERRIDE_OPTIONS.

name=${0##*/}
set -f

has() {
    case ,$PERFCTL_SANITIZERS, in
    *,"$1",*) true ;;
    *) false ;;
    esac
}

# The C that Go compiles is linked with Go's own runtime.
is_instrumented() {
    case $own in
    *go-build* | *go-link-* | *" elf_i386 "*) false ;;
    *) makes_c_code ;;
    esac
}

# A sanitizer needs the dynamic loader, and its reports the symbols and the files' real paths.
run_compiler() {
    if ! is_instrumented; then
        unset CCC_OVERRIDE_OPTIONS
        exec "$name" "$@"
    fi
    for word; do
        shift
        case $word in
        -static | --static | -static-pie | -s | -fwhole-program-vtables | -f*-prefix-map=*) ;;
        *) set -- "$@" "$word" ;;
        esac
    done
    export COMPILER_PATH="$gcc_parts"
    exec "$name" "$@"
}

# The runtimes go into the program itself, as clang's do. There they come before a preloaded
# allocator, and UBSan shares ASan's report file; as shared libraries, it would write to stderr.
runtimes() {
    whole=
    ! has address || whole=libasan
    ! has thread || whole=libtsan
    [ -z "$whole" ] || echo "-l:${whole}_preinit.o --whole-archive -l:$whole.a --no-whole-archive"
    ! has undefined || echo "-u __ubsan_handle_add_overflow -l:libubsan.a"
    echo "--export-dynamic -z muldefs -ldl -lrt -lpthread -lm"
}

run_linker() {
    added=-lgcov
    case $own in
    *" -shared "*) added="$added -z undefs" ;;
    *) added="$added $(runtimes)" ;;
    esac
    for word; do
        shift
        case $word in
        -s | -S | --strip-all | --strip-debug | --no-undefined) continue ;;
        -lasan | -ltsan | -lubsan | */lib?san_preinit.o) continue ;;
        -lc)
            # shellcheck disable=SC2086 # a list of words
            set -- "$@" $added
            added=
            ;;
        esac
        set -- "$@" "$word"
    done
    exec "$real" "$@"
}

run_gcc_part() {
    driver=${COLLECT_GCC:-gcc}
    real=$("$driver" -print-prog-name="$name")
    case $("$driver" -dumpmachine) in
    "$(uname -m)"-*) is_instrumented || exec "$real" "$@" ;;
    *) exec "$real" "$@" ;; # a cross compiler's
    esac
    [ "$name" != collect2 ] || run_linker "$@"
    # shellcheck disable=SC2086 # a list of words
    exec "$real" "$@" $PERFCTL_SANITIZER_FLAGS -fprofile-abs-path
}

# Only the project's own crates: macros and build scripts use the others too. Their generic code
# is compiled where it is used, and so is instrumented all the same.
run_rustc() {
    case $own in
    *" --cap-lints"*) exec "$@" ;;
    *" build_script_"*) ;; # which may use one of them
    *) makes_rust_code || exec "$@" ;;
    esac
    has address || exec "$@"
    export RUSTC_BOOTSTRAP=1
    exec "$@" -Zsanitizer=address -Cllvm-args=-asan-recover -Cdebuginfo=1 -Cstrip=none \
        -Ctarget-feature=-crt-static
}

# GOFLAGS has -race, which needs cgo.
run_go() {
    unset CCC_OVERRIDE_OPTIONS
    ! has thread || export CGO_ENABLED=1
    previous=
    for word; do
        shift
        case $previous$word in
        -trimpath) continue ;;
        -ldflags?* | --ldflags?*) word=$(printf '%s\n' "$word" | sed -E 's/(^|[ =])-s( |$)/\1/') ;;
        esac
        previous=
        case $word in -ldflags | --ldflags) previous=$word ;; esac
        set -- "$@" "$word"
    done
    exec go "$@"
}

# shellcheck source=/dev/null
. "$PERFCTL_SANITIZER_SHIMS/leave.sh"
gcc_parts=${COMPILER_PATH-}
leave_shims "$PERFCTL_SANITIZER_SHIMS"
own=" $* "
case $name in
cc1 | cc1plus | collect2) run_gcc_part "$@" ;;
rustc-wrapper) run_rustc "$@" ;;
rustc) run_rustc rustc "$@" ;;
go) run_go "$@" ;;
*strip*) run_strip "$@" ;;
*) run_compiler "$@" ;;
esac
