#!/bin/sh
# Stands in for a build tool while tunings are in force, and acts by the name that it is called by.
# It adds the tunings' flags, and logs the project's own, from which an agent tells what is in use.
#
#   bin/*              first on PATH: compilers, archivers and go
#   gcc/cc1, collect2  in COMPILER_PATH: reach a gcc that is named by its absolute path
#   gcc/rustc-wrapper  Cargo's RUSTC_WRAPPER
#
# PERFCTL_GCC_FLAGS, and the same for CLANG, RUSTC and GO, hold one flag a line. -O3@a.c is for a.c.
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
        -Wl,*) case $name in cc1*) continue ;; esac ;;
        -flto*) case $own in *" -fno-lto "*) continue ;; esac ;;
        -march=*) # a file that is compiled for a CPU of its own stays so
            case $own in
            *" -march=x86-64 "* | *" -march=x86-64-v2 "* | *" -march=armv8-a "*) ;;
            *" -march="*) continue ;;
            esac
            ;;
        -?profile-use=* | -pgo=*) [ -e "${flag#*=}" ] || continue ;; # training ran nothing of this compiler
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
    for flag in $flags; do
        case $flag in -Wl,*) set -- "$@" "${flag#-Wl,}" ;; esac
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

# Go has no flag that makes a program write a profile, and nothing runs when one exits. So this
# joins its package main, and saves the samples piece by piece into the folder $1.
write_go_profiler() {
    cat <<END
package main

import (
	perfctlBytes "bytes"
	perfctlFmt "fmt"
	perfctlOS "os"
	perfctlPprof "runtime/pprof"
	perfctlTime "time"
)

func init() {
	const folder = "$(printf '%s' "$1" | sed 's/["\\]/\\&/g')"
	perfctlOS.MkdirAll(folder, 0777)
	go func() {
		for wait := 50 * perfctlTime.Millisecond; ; wait += wait / 8 {
			var piece perfctlBytes.Buffer
			if perfctlPprof.StartCPUProfile(&piece) != nil {
				return
			}
			perfctlTime.Sleep(wait)
			perfctlPprof.StopCPUProfile()
			name := perfctlFmt.Sprint(folder, "/", perfctlOS.Getpid(), "-", perfctlTime.Now().UnixNano())
			if perfctlOS.WriteFile(name, piece.Bytes(), 0666) == nil {
				perfctlOS.Rename(name, name+".pprof")
			}
		}
	}()
}
END
}

# Runs `go "$@"` with that file in each package main, or beside the files that it names.
build_go_with_profiler() {
    added=zz_perfctl_profiler.go
    for last; do :; done
    case $last in
    *.go) folders=$(dirname "$last") && set -- "$@" "${last%"${last##*/}"}$added" ;;
    *) folders=$(go list -e -f '{{if eq .Name "main"}}{{.Dir}}{{end}}' ./...) ;;
    esac
    for folder in $folders; do write_go_profiler "$profile" >"$folder/$added"; done
    go "$@"
    status=$?
    for folder in $folders; do rm "$folder/$added"; done
    exit $status
}

run_go() {
    case ${1-} in
    build | install) log_compiler go go ;;
    test | run) ;;
    *) exec go "$@" ;;
    esac
    choose_flags "$PERFCTL_GO_FLAGS"
    verb=$1
    shift
    if [ "${1-}" = -C ]; then # which must come first
        cd "$2" && shift 2 || exit
    fi
    case $verb$flags in
    build-profile-into=* | install-profile-into=*)
        profile=${PERFCTL_GO_FLAGS#*=}
        profile=${profile%"$newline"}
        build_go_with_profiler "$verb" "$@"
        ;;
    *-profile-into=*) flags= ;;
    esac
    # shellcheck disable=SC2086 # one word a line
    exec go "$verb" $flags "$@"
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
go) run_go "$@" ;;
ar | ranlib) run_archiver "$@" ;;
*) run_compiler "$@" ;;
esac
