#!/bin/sh
# Runs each tool of a Go build. A program that `go run` or `go test` is about to run and delete is
# linked with its symbols, and into this script's folder.
[ "${1##*/}" = link ] || exec "$@"
if [ "$2" = -V=full ]; then
    # Under another version, no stripped program comes from the build cache.
    echo "$("$@") X:symbols"
    exit
fi

# Only for those two does `go` itself pass -s and -w, right after the list of imports.
[ "$2 $4 $6 $7" = "-o -importcfg -s -w" ] || exec "$@"
linker=$1 output=$3 imports=$5
[ "${output##*/}" != a.out ] || exec "$@"
shift 7
kept=$(mktemp -d "${0%/*}/XXXXXX")/${output##*/}
"$linker" -o "$kept" -importcfg "$imports" "$@" && ln -s "$kept" "$output"
