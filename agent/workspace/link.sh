#!/bin/sh
# Stands in for the linker, and keeps all that it takes to repeat each link. gcc, and rustc through
# it, reach it as collect2 in COMPILER_PATH; clang as ld. Each link leaves a folder in PERFCTL_LINKS,
# which lies on the stage:
#
#   output           what it made, as a path from the stage
#   files/           that and all that it read from the stage, under such paths
#   files/relink.sh  links again, without debug info, once those files are back on the stage
#
# The objects that LTO compiles during a link are among the files, so no relink compiles.

name=${0##*/}

# gcc's linker plugin takes the objects that this prints, and removes them afterward. lld, which has
# no use for it, accepts only a name that ends as gcc's own does.
run_lto_wrapper() {
    if [ -z "${PERFCTL_LTO_WRAPPER-}" ]; then
        printf '%s\n' "$PERFCTL_LTO_OBJECTS"/*.o
        return
    fi
    objects=$("$PERFCTL_LTO_WRAPPER" "$@") || return
    number=1000000
    printf '%s\n' "$objects" | while IFS= read -r object; do
        number=$((number + 1))
        cp "$object" "$PERFCTL_LTO_OBJECTS/$number.o" && printf '%s\n' "$object"
    done
}

# Of the paths that it reads, prints those of files on the stage, from there.
on_stage() {
    while IFS= read -r file; do
        case $file in /*) ;; *) file=$here/$file ;; esac
        [ -f "$file" ] || continue
        case $file in
        "$stage"/*) printf '%s\n' "${file#"$stage"/}" ;;
        "$real_stage"/*) printf '%s\n' "${file#"$real_stage"/}" ;;
        esac
    done
}

# Reads from a linker's dependency file. Not all linkers list a thin archive's members.
list_inputs() {
    sed -n 's/\\\(.\)/\1/g; 2,$s/:$//p' "$link/read" | sort -u | while IFS= read -r file; do
        printf '%s\n' "$file"
        case $file in
        "$stage"/*.a | [!/]*.a) [ "$(head -c 7 "$file")" != '!<thin>' ] || ar t "$file" ;;
        esac
    done
}

quote() {
    printf '%s\0' "$@" | sed -z "s/'/'\\\\''/g; s/^/'/; s/\$/' /" | tr -d '\0'
}

write_script() {
    echo "mkdir -p $(quote "$here") && cd $(quote "$here") && exec env \\"
    quote "PATH=$PATH" "PERFCTL_LTO_OBJECTS=$PERFCTL_LTO_OBJECTS" \
        ${COLLECT_GCC+"COLLECT_GCC=$COLLECT_GCC"} \
        ${COLLECT_GCC_OPTIONS+"COLLECT_GCC_OPTIONS=$COLLECT_GCC_OPTIONS"} \
        ${COLLECT_LTO_WRAPPER+"COLLECT_LTO_WRAPPER=$COLLECT_LTO_WRAPPER"} \
        ${COMPILER_PATH+"COMPILER_PATH=$COMPILER_PATH"} \
        ${LD_LIBRARY_PATH+"LD_LIBRARY_PATH=$LD_LIBRARY_PATH"} \
        ${LD_RUN_PATH+"LD_RUN_PATH=$LD_RUN_PATH"} \
        "$@" --strip-debug --dependency-file=/dev/null
}

keep() {
    write_script "$@" >"$link/files/relink.sh"
    sed 's/\\\(.\)/\1/g; s/: .*//; q' "$link/read" | on_stage >"$link/output"
    {
        cat "$link/output"
        {
            for word; do printf '%s\n' "${word#@}" "${word##*=}"; done
            list_inputs
            printf '%s\n' "$PERFCTL_LTO_OBJECTS"/*
        } | on_stage
    } | sort -u | (cd "$stage" && xargs -r -d '\n' cp -flL --parents -t "$link/files")
}

run_linker() {
    link=$(mktemp -d "$PERFCTL_LINKS/XXXXXXXX") || exit
    export PERFCTL_LTO_OBJECTS="$link/lto"
    mkdir "$link/files" "$PERFCTL_LTO_OBJECTS"
    for word; do
        shift
        case $name$word in
        *-plugin-opt=*/lto-wrapper)
            export PERFCTL_LTO_WRAPPER="${word#*=}"
            set -- "$@" "-plugin-opt=$PERFCTL_LINK_SHIMS/bin/own-lto-wrapper"
            ;;
        ld.lld-plugin-opt=thinlto) set -- "$@" "$word" "--thinlto-cache-dir=$PERFCTL_LTO_OBJECTS" ;;
        *-plugin-opt=thinlto) set -- "$@" "$word" "-plugin-opt=cache-dir=$PERFCTL_LTO_OBJECTS" ;;
        *) set -- "$@" "$word" ;;
        esac
    done
    "$@" "--dependency-file=$link/read" || exit
    here=$(pwd -P)
    stage=${PERFCTL_LINKS%/*}
    real_stage=$(cd "$stage" && pwd -P)
    [ ! -s "$link/read" ] || (LC_ALL=C && export LC_ALL && keep "$@") 2>/dev/null || true
}

if [ "$name" = own-lto-wrapper ]; then
    run_lto_wrapper "$@"
    exit
fi
# shellcheck source=/dev/null
. "$PERFCTL_LINK_SHIMS/leave.sh"
leave_shims "$PERFCTL_LINK_SHIMS"
case $name in
collect2) run_linker "$("${COLLECT_GCC:-gcc}" -print-prog-name=collect2)" "$@" ;;
*) run_linker "$name" "$@" ;;
esac
