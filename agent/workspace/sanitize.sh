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

# ThreadSanitizer cannot see how libgomp orders its threads. This compiles wrappers that tell it
# into the file $1, and prints what the linker needs to use them. Every argument fits a long.
wrap_openmp() {
    "$driver" -xc -c -fPIC -O1 -w -o "$1" - <<'END'
void __tsan_acquire(void *), __tsan_release(void *);
#define ARGS long a, long b, long c, long d, long e, long f, long g, long h, long i, long j, long k
#define WRAP(name, before, after) long __real_##name(ARGS); long __wrap_##name(ARGS) { \
    before; long result = __real_##name(a, b, c, d, e, f, g, h, i, j, k); after; return result; }
struct region { long function, data; };
static void enter(struct region *r)
{
    __tsan_acquire(&r->function);
    ((void (*)(long))r->function)(r->data);
    __tsan_release(&r->data);
}
#define FORK(name) WRAP(GOMP_parallel##name, struct region r; r.function = a; r.data = b; \
    a = (long)enter; b = (long)&r; __tsan_release(&r.function), __tsan_acquire(&r.data))
#define BARRIER(name) WRAP(GOMP_##name, __tsan_release(&barrier), __tsan_acquire(&barrier))
#define LOCK(take, give, at) WRAP(take, , __tsan_acquire(at)) WRAP(give, __tsan_release(at), )
static char barrier, critical, atomic, ordered;
FORK() FORK(_sections) FORK(_loop_static) FORK(_loop_dynamic) FORK(_loop_guided) FORK(_loop_runtime)
FORK(_loop_nonmonotonic_dynamic) FORK(_loop_nonmonotonic_guided) FORK(_loop_nonmonotonic_runtime)
FORK(_loop_maybe_nonmonotonic_runtime)
BARRIER(barrier) BARRIER(loop_end) BARRIER(sections_end) BARRIER(single_copy_start)
BARRIER(single_copy_end) BARRIER(barrier_cancel) BARRIER(loop_end_cancel) BARRIER(doacross_wait)
BARRIER(doacross_post) BARRIER(sections_end_cancel)
LOCK(GOMP_critical_start, GOMP_critical_end, &critical)
LOCK(GOMP_critical_name_start, GOMP_critical_name_end, (void *)a)
LOCK(GOMP_atomic_start, GOMP_atomic_end, &atomic)
LOCK(GOMP_ordered_start, GOMP_ordered_end, &ordered)
LOCK(omp_set_lock, omp_unset_lock, (void *)a) WRAP(omp_test_lock, , __tsan_acquire((void *)a))
LOCK(omp_set_nest_lock, omp_unset_nest_lock, (void *)a)
/* With its `if` clause false, a task runs at once, in the thread that makes it. */
WRAP(GOMP_task, f = 0, ) WRAP(GOMP_taskloop, f &= ~1024, ) WRAP(GOMP_taskloop_ull, f &= ~1024, )
END
    nm "$1" | sed -n 's/.* T __wrap_/--wrap=/p'
}

run_linker() {
    added=-lgcov
    wrappers=
    case $own in
    *" -shared "*) added="$added -z undefs" ;;
    *) added="$added $(runtimes)" ;;
    esac
    for word; do
        shift
        case $word in
        -s | -S | --strip-all | --strip-debug | --no-undefined) continue ;;
        -lasan | -ltsan | -lubsan | */lib?san_preinit.o) continue ;;
        -lgomp | */libgomp.so)
            if has thread && [ -z "$wrappers" ]; then
                wrappers=$(mktemp)
                # shellcheck disable=SC2046 # a list of words
                set -- "$@" $(wrap_openmp "$wrappers") "$wrappers"
            fi
            ;;
        -lc)
            # shellcheck disable=SC2086 # a list of words
            set -- "$@" $added
            added=
            ;;
        esac
        set -- "$@" "$word"
    done
    [ -n "$wrappers" ] || exec "$real" "$@"
    trap 'rm -f "$wrappers"' EXIT
    "$real" "$@"
    exit
}

run_gcc_part() {
    driver=${COLLECT_GCC:-gcc}
    real=$("$driver" -print-prog-name="$name")
    case $("$driver" -dumpmachine) in
    "$(uname -m)"-*) is_instrumented || exec "$real" "$@" ;;
    *) exec "$real" "$@" ;; # a cross compiler's
    esac
    [ "$name" != collect2 ] || run_linker "$@"
    # So that each function is counted as itself, also one that nothing calls.
    counted="-fprofile-abs-path -fkeep-static-functions -fno-early-inlining"
    ! has thread || counted=
    # shellcheck disable=SC2086 # lists of words
    exec "$real" "$@" $PERFCTL_SANITIZER_FLAGS $counted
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
    if find "$("$1" --print=target-libdir)" -name 'libprofiler_builtins*' | grep -q .; then
        set -- "$@" -Cinstrument-coverage
    fi
    export RUSTC_BOOTSTRAP=1
    exec "$@" -Zsanitizer=address -Cllvm-args=-asan-recover -Cdebuginfo=1 -Cstrip=none \
        -Ctarget-feature=-crt-static
}

# GOFLAGS has -race, which needs cgo. Counters would order the threads and so hide races; they get
# the build that has no other use for Go. Before Go 1.20, only tests heed these flags.
run_go() {
    unset CCC_OVERRIDE_OPTIONS
    if has thread; then
        export CGO_ENABLED=1
    else
        export GOFLAGS="${GOFLAGS-} -cover"
        [ "$1" != test ] || [ -z "${GOCOVERDIR-}" ] ||
            GOFLAGS="$GOFLAGS -coverpkg=./... '-coverprofile=$GOCOVERDIR/$$.txt'"
    fi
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
