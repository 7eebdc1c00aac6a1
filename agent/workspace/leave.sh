# shellcheck shell=sh
# What the stand-ins for build tools share. Each sets $name to the tool's name, and $own to its
# words between spaces.
# shellcheck disable=SC2154

# Sets $list to the list $1 without the entries below the folder $2.
list_without() {
    list=
    rest=$1:
    while [ -n "$rest" ]; do
        entry=${rest%%:*}
        rest=${rest#*:}
        case $entry in
        "$2"/*) ;;
        *) list=${list:+$list:}$entry ;;
        esac
    done
}

# Takes the shims below the folder $1 off the lists that tools are looked up in, so that
# the real tools do not come back to them.
leave_shims() {
    list_without "$PATH" "$1"
    PATH=$list
    list_without "${COMPILER_PATH-}" "$1"
    COMPILER_PATH=$list
    [ -n "$list" ] || unset COMPILER_PATH
}

# Whether $own makes part of the program. Queries and the probes of a configure step do not, and
# their answers must stay the same. The C in a Rust crate is linked by other rules.
makes_c_code() {
    [ -z "${CARGO_MANIFEST_DIR-}" ] || return 1
    case "$own $PWD/" in
    *" -E "* | *" -M "* | *" -MM "* | *" -fsyntax-only "* | *" -m32 "*) false ;;
    *" --version "* | *" -print-"* | *" -dumpversion "* | *" -dumpmachine "*) false ;;
    " -v  "* | *conftest* | */meson-private/* | */CMakeTmp/* | */CMakeScratch/*) false ;;
    *CompilerId.c*) false ;;
    *" -target "* | *" --target="*)
        case $own in *target[\ =]"$(uname -m)"*) true ;; *) false ;; esac
        ;;
    esac
}

# Build scripts, macros and queries are no part of the program.
makes_rust_code() {
    case $own in
    *" build_script_"* | *" proc-macro "* | *" --print"* | *" -vV "* | *" -V "*) false ;;
    *" --version "*) false ;;
    *" --emit"*link*) true ;;
    *" --emit"*) false ;;
    esac
}

# Strips nothing, but still makes the file that -o asks for.
run_strip() {
    output=
    while [ $# -gt 0 ]; do
        case $1 in
        -o) output=$2 && shift ;;
        -R | -K | -N) shift ;;
        --version | -V) exec "$name" "$1" ;;
        -*) ;;
        *) input=$1 ;;
        esac
        shift
    done
    [ -z "$output" ] || exec cp "$input" "$output"
}
