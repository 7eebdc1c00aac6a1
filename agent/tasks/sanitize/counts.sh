#!/bin/sh
# Prints how often each line has run, from the counters that commands left on the stage. It runs at
# the repository's top. $1 is the compiler, $2 its major version, and $3 the config's folder.
#
# gcov gives a line of JSON for each object. All others give "file:PATH", then "lcount:LINE,COUNT".

counters=${PWD%/*}/sanitizer-counters

# Debian adds the version to a tool's name.
tool() {
    command -v "$1-$2" || echo "$1"
}

# clang's notes on a file in which nothing is counted have a few bytes. A program that ends with
# _exit leaves no counts, which would read as if no line had run.
for_notes() {
    [ -z "$(find . -name '*.gcda')" ] || find "$PWD" -name '*.gcno' -size +40c "$@"
}

case $1 in
gcc)
    for_notes -exec "$(tool gcov "$2")" --json-format --stdout {} + 2>"$counters/errors"
    sed '/no functions found$/d; /assuming not executed$/d' "$counters/errors" >&2
    ;;
clang)
    # shellcheck disable=SC2016 # for the inner shell
    for_notes -exec sh -c 'cd "$1" && "$0" gcov -i "$2" >/dev/null && cat -- *.gcov; rm -f "$1"/*.gcov' \
        "$(tool llvm-cov "$2")" "$counters" {} ';'
    ;;
rustc)
    version=$(cd "./$3" && rustc -vV | sed -n 's/^LLVM version: \([0-9]*\).*/\1/p')
    PATH=$(cd "./$3" && rustc --print=target-libdir)/../bin:$PATH
    "$(tool llvm-profdata "$version")" merge -o "$counters/all" "$counters"/*.profraw || exit
    find . -type f -perm -u+x -exec grep -q __llvm_covmap {} ';' \
        -exec "$(tool llvm-cov "$version")" export -format=lcov -instr-profile "$counters/all" {} ';' |
        sed -n 's/^SF:/file:/p; s/^DA:/lcount:/p'
    ;;
go)
    cd "./$3" || exit
    go tool covdata textfmt -i "$counters" -o "$counters/programs.txt"
    # MODULE/PATH:LINE.COLUMN,LINE.COLUMN STATEMENTS COUNT
    sed -En "s|^$(go list -m)/(.*):([0-9]+)\.[0-9]+,([0-9]+)\.[0-9]+ [0-9]+ |\1:\2:\3:|p" \
        "$counters"/*.txt |
        awk -F: '{ print "file:" $1; for (i = $2; i <= $3; i++) print "lcount:" i "," $4 }'
    ;;
esac
