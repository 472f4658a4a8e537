#include "app/ranks/protocol.h"

#include <errno.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

// In the abstract namespace an address starts with a zero byte. Binding to none at all gets five hexadecimal digits.
enum { NAME_OFFSET = offsetof(struct sockaddr_un, sun_path) + 1 };

int listen_for_ranks(Label *name, Error *error) {
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    socklen_t length = sizeof address;
    const int listener = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (listener >= 0 && bind(listener, (struct sockaddr *)&address, sizeof address.sun_family) == 0 &&
        listen(listener, SOMAXCONN) == 0 && getsockname(listener, (struct sockaddr *)&address, &length) == 0) {
        snprintf(name->text, sizeof name->text, "%.*s", (int)length - NAME_OFFSET, address.sun_path + 1);
        return listener;
    }
    error_from_errno(error, "open", "a socket for the ranks");
    if (listener >= 0) (void)close(listener); // nothing was written
    return -1;
}

// Such a socket has no permissions, so each end checks the other.
static int keep_if_own(int connection) {
    struct ucred peer;
    socklen_t length = sizeof peer;
    if (connection < 0 ||
        (getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &peer, &length) == 0 && peer.uid == geteuid()))
        return connection;
    (void)close(connection); // nothing was written
    return -1;
}

int connect_to_job(const char *name) {
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    const size_t length = strnlen(name, sizeof address.sun_path - 1);
    memcpy(address.sun_path + 1, name, length);
    const int connection = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (connection < 0 || connect(connection, (struct sockaddr *)&address, (socklen_t)(NAME_OFFSET + length)) == 0)
        return keep_if_own(connection);
    (void)close(connection); // nothing was written
    return -1;
}

int accept_rank(int listener) { return keep_if_own(accept4(listener, NULL, NULL, SOCK_CLOEXEC)); }

bool send_bytes(int socket, const void *bytes, int64_t count) {
    for (int64_t done = 0; done < count;) {
        const ssize_t sent = send(socket, (const char *)bytes + done, (size_t)(count - done), MSG_NOSIGNAL);
        if (sent < 0 && errno != EINTR) return false;
        done += max_int64(0, sent);
    }
    return true;
}

bool receive_bytes(int socket, void *bytes, int64_t count) {
    for (int64_t done = 0; done < count;) {
        const ssize_t received = recv(socket, (char *)bytes + done, (size_t)(count - done), MSG_WAITALL);
        if (received == 0 || (received < 0 && errno != EINTR)) return false;
        done += max_int64(0, received);
    }
    return true;
}
