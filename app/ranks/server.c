#include "app/ranks/server.h"

#include "app/ranks/calls.h"
#include "app/ranks/watchdog.h"
#include "kernels/runtime/mpi_comm.h"
#include <signal.h>
#include <time.h>
#include <unistd.h>

static _Atomic pid_t signalled_driver;

static void pass_on_signal(int number) {
    if (signalled_driver > 0) (void)kill(signalled_driver, number); // it may have ended
}

bool outlast_signals(pid_t driver, Error *error) {
    static const int requests[] = {SIGINT, SIGTERM, SIGHUP, SIGUSR1};
    const struct sigaction action = {.sa_handler = pass_on_signal, .sa_flags = SA_RESTART};
    signalled_driver = driver;
    for (int k = 0; k < COUNT_OF(requests); k++) {
        if (sigaction(requests[k], &action, NULL) != 0) return FAIL_ERRNO(error, "catch", "signals");
    }
    return true;
}

typedef struct {
    Served served;
    const char *socket_name;
    int socket; // on rank 0, or -1
    Arena result_arena;
    void *result; // kept from call to call, since mapping its pages costs as much as filling them
    int64_t result_room;
} Server;

// A job that hangs up is closed, and then the next one is awaited.
static Call await_call(Server *server) {
    Call call = {.kind = CALL_EXIT};
    if (server->socket < 0) server->socket = connect_to_job(server->socket_name);
    watchdog_set_job(server->socket);
    if (server->socket < 0 || receive_bytes(server->socket, &call, sizeof call)) return call;
    watchdog_set_job(-1);
    (void)close(server->socket); // the other end has gone
    server->socket = -1;
    return (Call){.kind = CALL_CLOSE};
}

// With a zero byte after it. NULL on failure.
static char *receive_payload(const Server *server, const Call *call, Arena *arena, Error *error) {
    char *payload = ARENA_NEW(arena, char, call->payload_bytes + 1);
    const bool ok = arena_ok(arena, error) &&
                    (server->served.world->rank != 0 || receive_bytes(server->socket, payload, call->payload_bytes) ||
                     FAIL(error, "the job's process has gone")) &&
                    mpi_broadcast(payload, call->payload_bytes, error);
    return ok ? payload : NULL;
}

static bool make_room_for_result(Server *server, int64_t bytes, Error *error) {
    if (bytes <= server->result_room) return true;
    arena_free(&server->result_arena);
    server->result = ARENA_NEW(&server->result_arena, char, bytes);
    server->result_room = bytes;
    return arena_ok(&server->result_arena, error);
}

// This is also the barrier that ends a call.
static bool add_up_processor_time(const Served *served, Arena *arena, double *seconds, Error *error) {
    struct timespec used = {0};
    (void)clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &used); // it cannot fail
    const double own = (double)used.tv_sec + 1e-9 * (double)used.tv_nsec;
    const double *all = gather_from_ranks(served->world, &own, sizeof own, arena, error);
    for (int rank = 0; all && rank < served->world->size; rank++)
        *seconds += share_node(&served->seats[rank], served->seats) ? all[rank] : 0;
    return all != NULL;
}

static bool serve_call(Server *server, const Call *call, Error *error) {
    Arena arena = {0};
    Reply reply = {.kind = REPLY_DONE};
    watchdog_begin_call(call);
    const char *payload = receive_payload(server, call, &arena, error);
    const bool ok = payload && make_room_for_result(server, call->result_bytes, error) &&
                    carry_out_call(&server->served, call, payload, server->result, &reply.error, error) &&
                    add_up_processor_time(&server->served, &arena, &reply.processor_seconds, error);
    arena_free(&arena);
    if (reply.error.message[0]) reply.kind = REPLY_REFUSED;
    if (ok && call->kind < CALL_CLOSE) watchdog_end_call(&reply, server->result, call->result_bytes);
    return ok;
}

void serve_jobs(const Comm *world, const char *socket_name) {
    Arena arena = {0};
    Error error;
    Server server = {.served = {.world = world, .seats = find_seats(world, &arena, &error)},
                     .socket_name = socket_name,
                     .socket = -1};
    bool ok = server.served.seats && watchdog_start(world, server.served.seats, &error);
    for (Call call = {0}; ok && call.kind != CALL_EXIT;) {
        if (world->rank == 0) call = await_call(&server);
        ok = mpi_broadcast(&call, sizeof call, &error) && serve_call(&server, &call, &error);
    }
    if (!ok) end_all_ranks(&error);
    watchdog_stop();
    mpi_finish();
    arena_free(&server.result_arena);
    arena_free(&arena);
}
