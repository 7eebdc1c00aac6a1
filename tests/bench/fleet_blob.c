/* Both ends of one transfer, each in a process of its own, over TCP on loopback with CURVE.
 *
 *     fleet_blob make STORE BYTES             stores that much noise, and prints its name
 *     fleet_blob upload|download FROM TO NAME moves it between two stores
 *     fleet_blob bare BYTES                   moves zeros from memory, and drops them
 *
 * The last two print the seconds taken and each side's peak resident bytes. */
#include "base/log.h"
#include "base/text/units.h"
#include "blob/writer.h"
#include "wire/blob_service.h"
#include "wire/transfer.h"

#include <sodium.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>
#include <zmq.h>

enum {
    CHUNK_BYTES = 256 * 1024,
    BARE_QUEUE_CHUNKS = 16,
};

typedef struct {
    WireKeyPair server_keys, client_keys;
    char **words;
    int line; /* to the other process: carries the address, and closes at the end */
} Ends;

static GError *problem;

static void require(bool succeeded)
{
    if (!succeeded) {
        log_error("%s", problem != NULL ? problem->message : g_strerror(errno));
        exit(EXIT_FAILURE);
    }
}

static BlobStore *open_store(const char *folder)
{
    BlobStore *store = blob_store_open(folder, &problem);
    require(store != NULL);
    return store;
}

static uint64_t chunks_in(const char *bytes)
{
    return g_ascii_strtoull(bytes, NULL, 10) / CHUNK_BYTES;
}

static void make_blob(const char *folder, const char *bytes)
{
    static unsigned char noise[CHUNK_BYTES];
    g_autoptr(BlobStore) store = open_store(folder);
    g_autoptr(BlobWriter) writer = blob_writer_new(store, &problem);
    for (uint64_t i = 0; i < chunks_in(bytes); i++) {
        unsigned char seed[randombytes_SEEDBYTES] = {0};
        memcpy(seed, &i, sizeof i);
        randombytes_buf_deterministic(noise, sizeof noise, seed);
        require(writer != NULL && blob_writer_add(writer, noise, sizeof noise, &problem));
    }
    g_autofree char *name = blob_writer_finish(writer, &problem);
    require(name != NULL);
    puts(name);
}

static void serve_blobs(const Ends *ends)
{
    const bool uploads = g_str_equal(ends->words[0], "upload");
    g_autoptr(BlobStore) store = open_store(ends->words[uploads ? 2 : 1]);
    g_autoptr(WireServer) server =
        wire_server_open("tcp://127.0.0.1:*", &ends->server_keys, &problem);
    require(server != NULL);
    wire_server_admit(server, &ends->client_keys.public_key);
    g_autoptr(BlobService) service = blob_service_new(server, store);
    require(fd_write_all(ends->line, wire_server_address(server), sizeof(WireAddress)));
    for (struct pollfd line = {.fd = ends->line, .events = POLLIN}; line.revents == 0;) {
        g_autoptr(WireMessage) message = wire_server_wait(server, &line, 1, -1);
        require(message == NULL || blob_service_handle(service, message));
    }
}

static bool always(void *data G_GNUC_UNUSED)
{
    return true;
}

static void move_blob(const Ends *ends, const WireAddress *address)
{
    const bool uploads = g_str_equal(ends->words[0], "upload");
    g_autoptr(BlobStore) store = open_store(ends->words[uploads ? 1 : 2]);
    g_autoptr(WireLink) link = wire_link_open(address, &ends->client_keys, &problem);
    require(link != NULL &&
            (uploads ? wire_upload : wire_download)(link, store, ends->words[3],
                                                    &(WirePatience){always, NULL}, &problem));
}

static void *bare_socket(const WireKeyPair *keys)
{
    const int queue = BARE_QUEUE_CHUNKS;
    void *socket = zmq_socket(zmq_ctx_new(), ZMQ_DEALER);
    zmq_setsockopt(socket, ZMQ_SNDHWM, &queue, sizeof queue);
    zmq_setsockopt(socket, ZMQ_RCVHWM, &queue, sizeof queue);
    zmq_setsockopt(socket, ZMQ_CURVE_PUBLICKEY, keys->public_key.text, WIRE_KEY_LENGTH);
    zmq_setsockopt(socket, ZMQ_CURVE_SECRETKEY, keys->secret_key.text, WIRE_KEY_LENGTH);
    return socket;
}

static void receive_bare(const Ends *ends)
{
    void *socket = bare_socket(&ends->server_keys);
    WireAddress address = {.server_key = ends->server_keys.public_key};
    size_t length = sizeof address.endpoint;
    zmq_setsockopt(socket, ZMQ_CURVE_SERVER, &(int){1}, sizeof(int));
    require(zmq_bind(socket, "tcp://127.0.0.1:*") == 0 &&
            zmq_getsockopt(socket, ZMQ_LAST_ENDPOINT, address.endpoint, &length) == 0 &&
            fd_write_all(ends->line, &address, sizeof address));
    char first = 0;
    for (uint64_t i = 0; i < chunks_in(ends->words[1]); i++) {
        require(zmq_recv(socket, &first, 1, 0) == CHUNK_BYTES);
    }
    require(zmq_send(socket, "", 0, 0) == 0 && read(ends->line, &first, 1) == 0);
}

static void send_bare(const Ends *ends, const WireAddress *address)
{
    static char zeros[CHUNK_BYTES];
    void *socket = bare_socket(&ends->client_keys);
    zmq_setsockopt(socket, ZMQ_CURVE_SERVERKEY, address->server_key.text, WIRE_KEY_LENGTH);
    require(zmq_connect(socket, address->endpoint) == 0);
    for (uint64_t i = 0; i < chunks_in(ends->words[1]); i++) {
        require(zmq_send(socket, zeros, sizeof zeros, 0) == CHUNK_BYTES);
    }
    require(zmq_recv(socket, zeros, 1, 0) == 0);
}

/* The rusage of this process would include its parent's size. */
static long own_peak_kilobytes(void)
{
    g_autofree char *status = NULL;
    require(g_file_get_contents("/proc/self/status", &status, NULL, &problem));
    return strtol(strstr(status, "VmHWM:") + strlen("VmHWM:"), NULL, 10);
}

static void run_ends(char **words, void (*serve)(const Ends *),
                     void (*dial)(const Ends *, const WireAddress *))
{
    int line[2];
    require(socketpair(AF_UNIX, SOCK_STREAM, 0, line) == 0);
    Ends ends = {wire_key_pair_generate(), wire_key_pair_generate(), words, -1};
    const pid_t server = fork();
    ends.line = line[server == 0];
    close(line[server != 0]);
    if (server == 0) {
        serve(&ends);
        exit(EXIT_SUCCESS);
    }
    WireAddress address;
    require(read(ends.line, &address, sizeof address) == sizeof address);
    const uint64_t start = units_now_ns();
    dial(&ends, &address);
    const double seconds = (double)(units_now_ns() - start) / NS_PER_SECOND;
    close(ends.line);
    int status = 0;
    struct rusage usage;
    require(wait4(server, &status, 0, &usage) == server && status == 0);
    printf("%f %ld %ld\n", seconds, usage.ru_maxrss * 1024, own_peak_kilobytes() * 1024);
}

int main(int argc, char **argv)
{
    log_init("fleet_blob", LOG_STYLE_COMMAND);
    if (argc == 4) {
        make_blob(argv[2], argv[3]);
    } else if (argc == 3) {
        run_ends(argv + 1, receive_bare, send_bare);
    } else if (argc == 5) {
        run_ends(argv + 1, serve_blobs, move_blob);
    } else {
        log_error("see the top of fleet_blob.c for what it takes");
        return EXIT_FAILURE;
    }
    return EXIT_SUCCESS;
}
