#!/bin/sh
# Stands in for a build tool during a trace build, and acts by the name that it is called by.
# The project's own flags stay, except those that strip or that hooks cannot live with.
#
#   bin/*              first on PATH: compilers and strip
#   gcc/cc1, collect2  in COMPILER_PATH: reach a gcc that is named by its absolute path
#   gcc/rustc-wrapper  Cargo's RUSTC_WRAPPER, which sees the rustflags from every source

name=${0##*/}
machine=$(uname -m)
at_entry=
[ "$machine" != x86_64 ] || at_entry=-mfentry
# A static function with one caller is often just what a patch names.
keep_functions="-fno-inline-functions-called-once -fkeep-static-functions"

# Sets $word to the -Wl, option $1 without its requests to strip; empty if nothing is left.
without_linker_strip() {
    word=$(printf '%s,' "$1" | sed -E ':a; s/,(-s|-S|--strip-all|--strip-debug),/,/; ta; s/,$//')
    [ "$word" != -Wl ] || word=
}

run_compiler() {
    compiles=false
    foreign=false
    previous=
    for word; do
        shift
        case $previous$word in
        -target"$machine"* | --target="$machine"*) ;;
        -target?* | --target=* | -m32) foreign=true ;;
        esac
        previous=
        case $word in
        -s | -fomit-frame-pointer | -fwhole-program-vtables) continue ;;
        -fdebug-prefix-map=*) continue ;; # reports name files from the repository's top
        -ffile-prefix-map=*) word=-fmacro-${word#-ffile-} ;;
        -target) previous=$word ;;
        -Wl,*-s* | -Wl,*-S*)
            without_linker_strip "$word"
            [ -n "$word" ] || continue
            ;;
        -c | -S | -x* | @* | *.c | *.cc | *.cpp | *.cxx | *.c++ | *.C) compiles=true ;;
        esac
        set -- "$@" "$word"
    done
    if $foreign; then
        exec "$name" "$@"
    elif ! $compiles; then
        exec "$name" "$@" -fno-lto
    fi
    family=$name
    case $name in
    *gcc* | *g++* | *clang*) ;;
    *) family=$("$name" --version 2>&1) ;;
    esac
    case $family in
    *clang*) keep_functions=-Qunused-arguments ;;
    esac
    # shellcheck disable=SC2086 # lists of words
    exec "$name" "$@" -g -fno-lto -pg $at_entry $keep_functions
}

run_gcc_part() {
    real=$("${COLLECT_GCC:-gcc}" -print-prog-name="$name")
    case $real in
    */"$machine"-*) ;;
    *) exec "$real" "$@" ;; # a cross compiler's
    esac
    for word; do
        shift
        case $word in
        -s | --strip-all | --strip-debug | -fomit-frame-pointer) ;;
        *) set -- "$@" "$word" ;;
        esac
    done
    [ "$name" != collect2 ] || exec "$real" "$@"
    # shellcheck disable=SC2086 # lists of words
    exec "$real" "$@" -g -fno-lto -p $at_entry $keep_functions
}

run_rustc() {
    real=$1
    shift
    makes_rust_code "$@" || exec "$real" "$@"
    pending=
    for word; do
        shift
        word=$pending$word
        pending=
        case $word in
        -C) pending=$word ;;
        -Clto=off) set -- "$@" "$word" ;; # also rules out the inlining between codegen units
        -g | -Clto | -Clto=* | -Clinker-plugin-lto*) ;;
        *) set -- "$@" "$word" ;;
        esac
    done
    # RUSTC_BOOTSTRAP also switches to nightly's way of naming symbols, but functions must have
    # the names that they have in the measurement build.
    case $(echo 'pub fn f() {}' | "$real" - --crate-type=lib --emit=asm -o - 2>/dev/null) in
    *_ZN*) set -- -Zunstable-options -Csymbol-mangling-version=legacy "$@" ;;
    esac
    export RUSTC_BOOTSTRAP=1
    exec "$real" "$@" -Zinstrument-mcount -Cdebuginfo=1 -Cstrip=none -Ccodegen-units=16
}

# shellcheck source=/dev/null
. "$PERFCTL_SHIMS/leave.sh"
leave_shims "$PERFCTL_SHIMS"
unset CCC_OVERRIDE_OPTIONS
# shellcheck disable=SC2034 # for leave.sh
own=" $* "
case $name in
cc1 | cc1plus | collect2) run_gcc_part "$@" ;;
rustc-wrapper) run_rustc "$@" ;;
rustc) run_rustc rustc "$@" ;;
*strip*) run_strip "$@" ;;
*) run_compiler "$@" ;;
esac
