#!/bin/sh
# Stands in for a build tool during a trace build, and acts by the name that it is called by.
# The project's own flags stay, except those that strip or that hooks cannot live with.
# If PERFCTL_PURPOSE is "lines", it adds only debug information, and the code stays the same.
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
hooks="-pg $at_entry"
no_lto=-fno-lto
[ "$PERFCTL_PURPOSE" != lines ] || hooks='' no_lto='' keep_functions=''

# Turns gcc's text and LLVM's YAML into the lines of BuildResult.remarks.
# shellcheck disable=SC2016 # a program for awk
read_remarks='
function say(file, line, callee, text) {
    if (file == "" || file ~ /^(\/usr|\/rustc|library\/(core|alloc|std)\/src)\//) return
    text = (file ~ /^\// ? "" : ENVIRON["PWD"] "/") file "\t" line "\t" callee "\t" text
    if (!said[text]++) print text
}
function value(text) {
    sub(/^[^:]*: */, "", text)
    gsub(/^\047|\047$/, "", text)
    gsub(/\047\047/, "\047", text)
    return text
}
match($0, /:[0-9]+:[0-9]+: missed: +/) {
    file = substr($0, 1, RSTART - 1)
    line = substr($0, RSTART + 1) + 0
    text = substr($0, RSTART + RLENGTH)
    if (loop != "") {
        sub(/^not vectorized: */, "", text)
        say(loop, loop_line, "", "loop not vectorized: " text)
    }
    loop = text ~ /^couldn.t vectorize loop/ ? file : ""
    loop_line = line
    if (sub(/^not inlinable: .*\/[0-9]+ -> /, "", text) && match(text, /\/[0-9]+, /))
        say(file, line, substr(text, 1, RSTART - 1), "not inlined: " substr(text, RSTART + RLENGTH))
    next
}
/^--- !/ { missed = $2 != "!Passed"; place = callee = text = ""; next }
/^DebugLoc:/ { place = $0; while (place !~ /}/ && (getline) > 0) place = place $0; next }
/^  - Callee:/ { callee = value($0); next }
/^  - / { text = text value($0) }
/^\.\.\./ && missed && match(place, /, *Line: */) {
    file = value(substr(place, index(place, "File:"), RSTART - index(place, "File:")))
    line = substr(place, RSTART + RLENGTH) + 0
    if (callee != "" ? sub(/^.* because /, "not inlined: ", text) : text ~ /: |not beneficial/)
        say(file, line, callee, text)
}'

# Runs the compiler "$@" of the family $1, and keeps its remarks. They stay with the build's state,
# under a name that the same call gets again. gcc's driver names a new file for cc1 each time.
run_remarking() {
    family=$1
    shift
    [ -n "${PERFCTL_REMARKS-}" ] || exec "$@"
    raw=$(mktemp -d) || exec "$@"
    case $family in
    gcc) "$@" "-fopt-info-vec-inline-missed=$raw/all" ;;
    clang) "$@" "-foptimization-record-file=$raw/all" '-foptimization-record-passes=loop-vectorize|inline' ;;
    rustc) "$@" -Cremark=loop-vectorize -Cremark=inline "-Zremark-dir=$raw" ;;
    esac
    status=$?
    {
        call=$(printf '%s' "$PWD${own% -o /*.s *}" | cksum)
        mkdir -p "$PERFCTL_REMARKS" && awk "$read_remarks" "$raw"/* >"$PERFCTL_REMARKS/${call% *}"
        rm -r "$raw"
    } 2>/dev/null </dev/null
    exit $status
}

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
        -s) continue ;;
        -fomit-frame-pointer | -fwhole-program-vtables) [ -z "$hooks" ] || continue ;;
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
        exec "$name" "$@" $no_lto
    fi
    family=$name
    case $name in
    *gcc* | *g++* | *clang*) ;;
    *) family=$("$name" --version 2>&1) ;;
    esac
    case $family in
    *clang*) family=clang keep_functions=-Qunused-arguments ;;
    *) family=gcc ;;
    esac
    makes_c_code || PERFCTL_REMARKS=
    # shellcheck disable=SC2086 # lists of words
    run_remarking $family "$name" "$@" -g $no_lto $hooks $keep_functions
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
        -s | --strip-all | --strip-debug) ;;
        -fomit-frame-pointer) [ -n "$hooks" ] || set -- "$@" "$word" ;;
        *) set -- "$@" "$word" ;;
        esac
    done
    [ "$name" != collect2 ] || exec "$real" "$@"
    makes_c_code || PERFCTL_REMARKS=
    # shellcheck disable=SC2086 # lists of words
    run_remarking gcc "$real" "$@" -g $no_lto ${hooks:+-p $at_entry} $keep_functions
}

run_rustc() {
    real=$1
    shift
    makes_rust_code "$@" || exec "$real" "$@"
    [ -n "$hooks" ] || exec "$real" "$@" -Cdebuginfo=1 -Cstrip=none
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
    [ -z "${CARGO_MANIFEST_DIR-}" ] || [ -n "${CARGO_PRIMARY_PACKAGE-}" ] || PERFCTL_REMARKS=
    run_remarking rustc "$real" "$@" -Zinstrument-mcount -Cdebuginfo=1 -Cstrip=none -Ccodegen-units=16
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
