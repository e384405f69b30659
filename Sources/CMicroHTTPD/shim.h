// Only some versions mark their enums so, which would change the names that Swift gives the cases.
#define enum_extensibility(kind)
#include <microhttpd.h>
#undef enum_extensibility
#include <poll.h>
#include <unistd.h>

#ifdef __GLIBC__
#include <malloc.h>
#endif

/// glibc keeps what each thread has freed for that thread, so a crowd that moves between threads is paid for on each.
static inline void zonelog_release_free_memory(void) {
#ifdef __GLIBC__
    malloc_trim(0);
#endif
}

/// Left alone, glibc raises both limits after a large block is freed. A thread then keeps tens of megabytes that it used once.
static inline void zonelog_limit_kept_memory(void) {
#ifdef __GLIBC__
    mallopt(M_MMAP_THRESHOLD, 2 << 20);
    mallopt(M_TRIM_THRESHOLD, 4 << 20);
#endif
}

struct zonelog_daemon_settings {
    void *context;
    MHD_AccessHandlerCallback on_request;
    void *(*on_target)(void *context, const char *target, struct MHD_Connection *connection);
    MHD_RequestCompletedCallback on_completion;
    MHD_NotifyConnectionCallback on_connection;
    int listening_socket;
    unsigned connections, connections_per_address, idle_seconds;
    size_t connection_bytes;
    // Both PEM, or both null.
    const char *certificate, *key;
};

// Swift cannot call MHD_start_daemon, which is variadic.
static inline struct MHD_Daemon *zonelog_start_daemon(struct zonelog_daemon_settings settings) {
#ifdef __linux__
    unsigned flags = MHD_USE_EPOLL;
#else
    unsigned flags = MHD_USE_POLL_INTERNAL_THREAD;
#endif
    flags |= MHD_ALLOW_SUSPEND_RESUME | (settings.key ? MHD_USE_TLS : 0);
    struct MHD_OptionItem tls[] = {
        {MHD_OPTION_HTTPS_MEM_CERT, 0, (void *)settings.certificate},
        {MHD_OPTION_HTTPS_MEM_KEY, 0, (void *)settings.key},
        {MHD_OPTION_HTTPS_PRIORITIES, 0, (void *)"NORMAL:-VERS-TLS1.0:-VERS-TLS1.1"},
        {MHD_OPTION_END, 0, NULL},
    };
    return MHD_start_daemon(
        flags, 0, NULL, NULL, settings.on_request, settings.context,
        MHD_OPTION_LISTEN_SOCKET, settings.listening_socket,
        MHD_OPTION_URI_LOG_CALLBACK, settings.on_target, settings.context,
        MHD_OPTION_NOTIFY_COMPLETED, settings.on_completion, settings.context,
        MHD_OPTION_NOTIFY_CONNECTION, settings.on_connection, settings.context,
        MHD_OPTION_CONNECTION_LIMIT, settings.connections,
        MHD_OPTION_PER_IP_CONNECTION_LIMIT, settings.connections_per_address,
        MHD_OPTION_CONNECTION_TIMEOUT, settings.idle_seconds,
        MHD_OPTION_CONNECTION_MEMORY_LIMIT, settings.connection_bytes,
        MHD_OPTION_STRICT_FOR_CLIENT, 1,
        MHD_OPTION_ARRAY, settings.key ? tls : tls + 3,
        MHD_OPTION_END);
}

// Waits a short while for sockets, for `zonelog_serve_sockets` to serve. Without epoll the library's own thread does both.
//
// Its epoll thread stalls when exactly 128 are ready, and with poll each idle connection slows every request.
static inline void zonelog_await_sockets(struct MHD_Daemon *daemon, int wake_up) {
    int milliseconds = 50;
#ifdef __linux__
    MHD_UNSIGNED_LONG_LONG due;
    if (MHD_get_timeout(daemon, &due) == MHD_YES && due < (unsigned)milliseconds) milliseconds = (int)due;
    struct pollfd waits[] = {
        {MHD_get_daemon_info(daemon, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd, POLLIN, 0}, {wake_up, POLLIN, 0},
    };
    poll(waits, 2, milliseconds);
    char rings[4096];
    if (waits[1].revents && read(wake_up, rings, sizeof rings) < 0) return;
#else
    poll(NULL, 0, milliseconds);
#endif
}

static inline void zonelog_serve_sockets(struct MHD_Daemon *daemon) {
#ifdef __linux__
    MHD_run(daemon);
#endif
}

static inline const union MHD_ConnectionInfo *zonelog_connection_info(
    struct MHD_Connection *connection, enum MHD_ConnectionInfoType type
) {
    return MHD_get_connection_info(connection, type);
}

static inline _Bool zonelog_has_hung_up(int socket) {
#ifdef __linux__
    // POLLRDHUP, which the header hides without _GNU_SOURCE.
    struct pollfd wait = {socket, 0x2000, 0};
#else
    struct pollfd wait = {socket, POLLHUP, 0};
#endif
    return poll(&wait, 1, 0) > 0;
}

// Swift does not see SHUT_RDWR in every kind of build.
static inline void zonelog_shut_down(int socket) {
    shutdown(socket, SHUT_RDWR);
}

static const ssize_t zonelog_end_of_stream = MHD_CONTENT_READER_END_OF_STREAM;
static const ssize_t zonelog_end_with_error = MHD_CONTENT_READER_END_WITH_ERROR;
