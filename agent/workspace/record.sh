#!/bin/sh
# Stands in for a compiler, changes nothing, and notes how it was called: each call is a file in
# PERFCTL_COMMANDS, with the folder, the tool and its arguments, each ended by a NUL.
#
# gcc is seen at its cc1, where wrappers, spec files and response files have had their say. clang
# writes its own notes.

name=${0##*/}

# Notes a call of the tool $1.
note() {
    {
        printf '%s\0' "$(pwd -P)"
        for word; do
            case $word in
            @*) xargs printf '%s\0' <"${word#@}" ;;
            *) printf '%s\0' "$word" ;;
            esac
        done
    } >"$(mktemp "$PERFCTL_COMMANDS/XXXXXXXXXX")"
}

parts=${COMPILER_PATH-}
# shellcheck source=/dev/null
. "$PERFCTL_RECORDING_SHIMS/leave.sh"
leave_shims "$PERFCTL_RECORDING_SHIMS"
case $name in
cc1 | cc1plus | collect2)
    [ "$name" = collect2 ] || note cc1 "$@"
    exec "$("${COLLECT_GCC:-gcc}" -print-prog-name="$name")" "$@"
    ;;
rustc-wrapper) note rustc "$@" ;;
rustc) note rustc "$@" && set -- rustc "$@" ;;
*)
    export COMPILER_PATH="$parts"
    set -- "$name" "$@"
    ;;
esac
exec "$@"
