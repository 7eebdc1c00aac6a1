#!/bin/sh
# Stands in for a build tool while tunings are in force, and acts by the name that it is called by.
# It adds the tunings' flags, and logs the project's own, from which an agent tells what is in use.
#
#   bin/*              first on PATH: compilers and archivers
#   gcc/cc1, collect2  in COMPILER_PATH: reach a gcc that is named by its absolute path
#   gcc/rustc-wrapper  Cargo's RUSTC_WRAPPER
#
# PERFCTL_GCC_FLAGS, and the same for CLANG and RUSTC, hold one flag a line. -O3@a.c is for a.c.
# The tool that it then runs may be the trace build's stand-in.

name=${0##*/}
newline='
'
set -f

# Logs that the tool $2, of the family $1, compiles with the words $own.
log_compiler() {
    printf '%s\t%s\t%s\n' "$1" "$2" "$own" >>"$PERFCTL_COMPILER_LOG"
}

# Sets $flags to those of $1 that suit the words $own.
choose_flags() {
    flags=
    IFS=$newline
    for flag in $1; do
        case $flag in
        -O?@*) case $own in *[\ /]"${flag#*@} "*) flag=${flag%@*} ;; *) continue ;; esac ;;
        esac
        case $flag in
        -O?) case $own in *" -Ofast "*) continue ;; esac ;; # which it would partly undo
        -flto*) case $own in *" -fno-lto "*) continue ;; esac ;;
        -march=*) # a file that is compiled for a CPU of its own stays so
            case $own in
            *" -march=x86-64 "* | *" -march=x86-64-v2 "* | *" -march=armv8-a "*) ;;
            *" -march="*) continue ;;
            esac
            ;;
        -?profile-use=*) [ -e "${flag#*=}" ] || continue ;; # training ran nothing of this compiler
        esac
        flags=$flags$flag$newline
    done
}

# Runs "$@" with $flags. A tuning may bring new warnings, which are no reason to fail.
run_with_flags() {
    [ -n "$flags" ] || exec "$@"
    # shellcheck disable=SC2086 # one word a line
    exec "$@" $flags -Wno-error $quiet
}

gcc_quiet="-Wno-missing-profile$newline-Wno-coverage-mismatch"

run_compiler() {
    makes_c_code || exec "$name" "$@"
    family=$name
    case $name in
    *gcc* | *g++* | *clang*) ;;
    *) family=$("$name" --version 2>&1) ;;
    esac
    case $family in
    *clang*) family=clang wanted=$PERFCTL_CLANG_FLAGS quiet=-Qunused-arguments ;;
    *) family=gcc wanted=$PERFCTL_GCC_FLAGS quiet=$gcc_quiet ;;
    esac
    case $own in
    *".c "* | *".cc "* | *".cpp "* | *".cxx "* | *".c++ "* | *".C "*)
        log_compiler $family "$name"
        ;;
    esac
    choose_flags "$wanted"
    case $family$own$flags in
    gcc*" -nostdlib "*-fprofile-generate*) flags=$flags-lgcov ;; # as libtool links C++
    esac
    run_with_flags "$name" "$@"
}

run_gcc_part() {
    driver=${COLLECT_GCC:-gcc}
    real=$("$driver" -print-prog-name="$name")
    case $("$driver" -dumpmachine) in
    "$(uname -m)"-*) makes_c_code || exec "$real" "$@" ;;
    *) exec "$real" "$@" ;; # a cross compiler's
    esac
    choose_flags "$PERFCTL_GCC_FLAGS"
    if [ "$name" != collect2 ]; then
        log_compiler gcc "$driver"
        quiet=$gcc_quiet
        run_with_flags "$real" "$@"
    fi
    for word; do
        shift
        case $word$flags in
        -lc-*-fprofile-generate* | -lc-fprofile-generate*) set -- "$@" -lgcov ;;
        esac
        set -- "$@" "$word"
    done
    exec "$real" "$@"
}

is_rust_library() {
    case $own in
    *" --crate-type"[\ =]lib[\ ,]* | *" --crate-type"[\ =]rlib*) true ;;
    *" --crate-type"[\ =]dylib*) true ;;
    *) false ;;
    esac
}

run_rustc() {
    own=$(printf '%s' "$own" | sed 's/ -C / -C/g')
    makes_rust_code || exec "$@"
    is_rust_library || log_compiler rustc "$rustc"
    choose_flags "$PERFCTL_RUSTC_FLAGS"
    [ -n "$flags" ] || exec "$@"
    case $own$flags in
    *" -O "* | *" -Copt-level="[1-3sz]" "*) ;;
    # Without optimization, overflow is checked unless the project says otherwise. That must stay.
    *" -Cdebug-assertions"*-Copt-level=*) ;;
    *-Copt-level=3*) set -- "$@" -Cdebug-assertions=on ;;
    *) flags= ;; # what Cargo builds for build scripts
    esac
    for flag in $flags; do
        case $flag in
        -Clto=*) is_rust_library || set -- "$@" "$flag" ;;
        *) set -- "$@" "$flag" ;;
        esac
    done
    case $PERFCTL_RUSTC_FLAGS in
    *-Clto=*) set -- "$@" -Cembed-bitcode=yes ;; # in every crate, optimized or not
    esac
    exec "$@"
}

# Only the archiver that comes with a compiler is sure to index its LTO objects.
run_archiver() {
    last=$(tail -n 1 "$PERFCTL_COMPILER_LOG" 2>/dev/null | cut -f 1,2)
    compiler=${last#*	}
    case $last$PERFCTL_GCC_FLAGS in
    clang*-flto*) tool=$("$compiler" -print-prog-name="llvm-$name") ;;
    gcc*-flto*) tool=gcc-$name-$("$compiler" -dumpversion) ;;
    *) tool=$name ;;
    esac
    command -v "$tool" >/dev/null || tool=$name
    exec "$tool" "$@"
}

# shellcheck source=/dev/null
. "$PERFCTL_TUNING_SHIMS/leave.sh"
leave_shims "$PERFCTL_TUNING_SHIMS"
CCC_OVERRIDE_OPTIONS=${PERFCTL_NEXT_CLANG_EDITS-}
[ -n "$CCC_OVERRIDE_OPTIONS" ] || unset CCC_OVERRIDE_OPTIONS
own=" $* "
case $name in
cc1 | cc1plus | collect2) run_gcc_part "$@" ;;
rustc-wrapper)
    rustc=$1
    run_rustc ${PERFCTL_NEXT_RUSTC_WRAPPER:+"$PERFCTL_NEXT_RUSTC_WRAPPER"} "$@"
    ;;
rustc) rustc=rustc && run_rustc rustc "$@" ;;
ar | ranlib) run_archiver "$@" ;;
*) run_compiler "$@" ;;
esac
