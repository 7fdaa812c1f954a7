/* load ROUNDS SEED: keeps a kernel busy with system calls, files and sockets on the loopback. */
#include <arpa/inet.h>
#include <dirent.h>
#include <err.h>
#include <fcntl.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "bench/kernel/mark.h"

enum { TCP, UDP, LOCAL, SOCKET_KINDS, FILES = 40 };

static char bytes[1400];

static int checked(long result, const char *call)
{
    if (result < 0)
        err(1, "%s", call);
    return (int)result;
}

#define MUST(call) checked(call, #call)

static size_t some_size(void)
{
    return 1 + (size_t)random() % (random() % 8 ? 120 : sizeof bytes);
}

static int bound_socket(int type, struct sockaddr_in *address)
{
    *address = (struct sockaddr_in){AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    int fd = MUST(socket(AF_INET, type, 0));
    MUST(bind(fd, (struct sockaddr *)address, sizeof *address));
    MUST(getsockname(fd, (struct sockaddr *)address, &(socklen_t){sizeof *address}));
    return fd;
}

static void connect_pair(int type, int ends[2])
{
    struct sockaddr_in addresses[2];
    for (int i = 0; i < 2; i++)
        ends[i] = bound_socket(type, &addresses[i]);
    MUST(type == SOCK_STREAM ? listen(ends[1], 1)
                             : connect(ends[1], (struct sockaddr *)addresses, sizeof *addresses));
    MUST(connect(ends[0], (struct sockaddr *)&addresses[1], sizeof *addresses));
    if (type == SOCK_STREAM)
        ends[1] = MUST(accept(ends[1], NULL, NULL));
    for (int i = 0; type == SOCK_STREAM && i < 2; i++)
        MUST(setsockopt(ends[i], IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int)));
}

static _Noreturn void echo(int sockets[SOCKET_KINDS][2])
{
    int waiter = MUST(epoll_create1(0));
    for (int kind = 0; kind < SOCKET_KINDS; kind++)
        MUST(epoll_ctl(waiter, EPOLL_CTL_ADD, sockets[kind][1],
                       &(struct epoll_event){EPOLLIN, {.fd = sockets[kind][1]}}));
    for (;;) {
        struct epoll_event events[SOCKET_KINDS];
        for (int i = epoll_wait(waiter, events, SOCKET_KINDS, -1); i-- > 0;) {
            int size = MUST(read(events[i].data.fd, bytes, sizeof bytes));
            MUST(write(events[i].data.fd, bytes, (size_t)size));
        }
    }
}

static void use_sockets(int sockets[SOCKET_KINDS][2])
{
    for (int kind = 0; kind < SOCKET_KINDS; kind++)
        MUST(send(sockets[kind][0], bytes, some_size(), 0));
    for (int kind = 0; kind < SOCKET_KINDS; kind++) {
        MUST(poll(&(struct pollfd){sockets[kind][0], POLLIN}, 1, -1));
        MUST(recv(sockets[kind][0], bytes, sizeof bytes, 0));
    }
}

static void use_files(void)
{
    char path[32];
    struct stat status;
    snprintf(path, sizeof path, "/tmp/file-%ld", random() % FILES);
    int fd = MUST(open(path, O_RDWR | O_CREAT, 0600));
    for (long i = random() % 6; i >= 0; i--) {
        MUST(pwrite(fd, bytes, some_size(), random() % 20000));
        MUST(read(fd, bytes, some_size()));
    }
    MUST(fstat(fd, &status));
    MUST(close(fd));
    MUST(stat("/tmp/.", &status));
    if (random() % 10 == 0)
        unlink(path);
    DIR *folder = random() % 20 ? NULL : opendir("/tmp");
    while (folder && readdir(folder))
        continue;
    if (folder)
        closedir(folder);
}

static void use_system_calls(const int pipe_ends[2])
{
    MUST(getppid());
    MUST(getrusage(RUSAGE_SELF, &(struct rusage){0}));
    MUST(close(MUST(dup(pipe_ends[0]))));
    MUST(write(pipe_ends[1], bytes, some_size()));
    MUST(read(pipe_ends[0], bytes, sizeof bytes));
}

int main(int count, char **arguments)
{
    if (count != 3)
        errx(2, "usage: load ROUNDS SEED");
    srandom((unsigned)strtoul(arguments[2], NULL, 10));
    int sockets[SOCKET_KINDS][2], pipe_ends[2];
    connect_pair(SOCK_STREAM, sockets[TCP]);
    connect_pair(SOCK_DGRAM, sockets[UDP]);
    MUST(socketpair(AF_UNIX, SOCK_STREAM, 0, sockets[LOCAL]));
    MUST(pipe(pipe_ends));
    pid_t server = MUST(fork());
    if (!server)
        echo(sockets);
    mark();
    for (long rounds = strtol(arguments[1], NULL, 10); rounds > 0; rounds--) {
        use_system_calls(pipe_ends);
        use_files();
        use_sockets(sockets);
    }
    mark();
    kill(server, SIGKILL);
    return wait(NULL) != server;
}
