/* Calls that the kernel really carries out: run it in a network namespace of its own. */
#define _GNU_SOURCE
#include <arpa/inet.h>
#include <fcntl.h>
#include <ifaddrs.h>
#include <net/if.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <pty.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <unistd.h>

static int must(int result)
{
	if (result < 0) {
		perror("real");
		exit(1);
	}
	return result;
}

static void interfaces(void)
{
	int fd = must(socket(AF_INET, SOCK_DGRAM, 0));
	struct ifreq request = { .ifr_name = "lo", .ifr_flags = IFF_UP }, list[4];
	struct ifaddrs *addresses;

	must(ioctl(fd, SIOCSIFFLAGS, &request));
	must(ioctl(fd, SIOCGIFFLAGS, &request));
	must(ioctl(fd, SIOCGIFHWADDR, &request));
	must(ioctl(fd, SIOCGIFADDR, &request));
	must(ioctl(fd, SIOCGIFCONF, &(struct ifconf){ .ifc_len = sizeof(list), .ifc_req = list }));
	must(if_nametoindex("lo"));
	must(getifaddrs(&addresses));
	freeifaddrs(addresses);
	close(fd);
}

static void connection(const char *host, int type)
{
	struct addrinfo *at, *from, hints = { .ai_flags = AI_NUMERICHOST, .ai_socktype = type };
	struct sockaddr_storage peer;
	socklen_t size = sizeof(peer);
	int server, client, value;
	char buf[64];

	if (getaddrinfo(host, "7001", &hints, &at) || getaddrinfo(host, "7002", &hints, &from))
		exit(1);
	server = must(socket(at->ai_family, type | SOCK_CLOEXEC, 0));
	client = must(socket(at->ai_family, type, 0));
	must(setsockopt(server, SOL_SOCKET, SO_REUSEADDR, &(int){ 1 }, sizeof(int)));
	/* A kernel may be without IPv6. */
	if (bind(server, at->ai_addr, at->ai_addrlen) < 0)
		return;
	if (type == SOCK_STREAM)
		must(listen(server, 1));
	must(bind(client, from->ai_addr, from->ai_addrlen));
	must(connect(client, at->ai_addr, at->ai_addrlen));
	if (type == SOCK_STREAM)
		server = must(accept4(server, (struct sockaddr *)&peer, &size, SOCK_CLOEXEC));
	must(getsockopt(client, SOL_SOCKET, SO_ERROR, &value, &(socklen_t){ sizeof(value) }));
	must(getpeername(client, (struct sockaddr *)&peer, &size));
	must(send(client, "a request that is longer than the limit on strings", 50, MSG_NOSIGNAL));
	must(recvfrom(server, buf, 8, MSG_PEEK | MSG_TRUNC * (type == SOCK_DGRAM),
		      (struct sockaddr *)&peer, &size));
	must(recv(server, buf, sizeof(buf), 0));
	must(shutdown(client, SHUT_WR));
}

static void descriptors(void)
{
	struct sockaddr_un name = { AF_UNIX, "\0families" };
	int pair[2], file = must(memfd_create("passed", 0));
	char buf[2][16], control[256] = {};
	struct iovec out[] = { { "one", 3 }, { "two", 3 } },
		     in[] = { { buf[0], 4 }, { buf[1], 16 } };
	struct mmsghdr sent[] = { { { NULL, 0, out, 2, control, CMSG_SPACE(sizeof(int)) } },
				  { { NULL, 0, out, 1 } } };
	struct mmsghdr got[] = { { { &name, sizeof(name), in, 2, control, sizeof(control) } },
				 { { NULL, 0, in, 2 } } };
	struct cmsghdr *rights = CMSG_FIRSTHDR(&sent[0].msg_hdr);

	must(socketpair(AF_UNIX, SOCK_DGRAM, 0, pair));
	must(bind(pair[0], (struct sockaddr *)&name, 11));
	must(setsockopt(pair[1], SOL_SOCKET, SO_PASSCRED, &(int){ 1 }, sizeof(int)));
	*rights = (struct cmsghdr){ CMSG_LEN(sizeof(int)), SOL_SOCKET, SCM_RIGHTS };
	memcpy(CMSG_DATA(rights), &file, sizeof(file));
	must(sendmsg(pair[0], &sent[0].msg_hdr, 0));
	must(sendmmsg(pair[0], sent, 2, 0));
	must(recvmsg(pair[1], &got[0].msg_hdr, MSG_CMSG_CLOEXEC));
	must(recvmmsg(pair[1], got, 2, MSG_DONTWAIT, NULL));
	if (recvmsg(pair[1], &got[0].msg_hdr, MSG_DONTWAIT) >= 0)
		exit(1);
	ioctl(must(syscall(SYS_pidfd_open, getpid(), 0)), FIOCLEX);
	ioctl(must(open("/dev/null", O_RDONLY)), FIONBIO, &(int){ 1 });
}

static void terminal(void)
{
	int master, slave, count;
	struct termios modes;

	must(openpty(&master, &slave, NULL, NULL, &(struct winsize){ 24, 80 }));
	must(tcgetattr(slave, &modes));
	cfmakeraw(&modes);
	must(tcsetattr(slave, TCSADRAIN, &modes));
	must(ioctl(master, TIOCGWINSZ, &(struct winsize){}));
	must(ioctl(slave, FIONREAD, &count));
	must(tcflush(slave, TCIOFLUSH));
	tcgetpgrp(slave);
}

int main(void)
{
	interfaces();
	connection("127.0.0.1", SOCK_STREAM);
	connection("127.0.0.1", SOCK_DGRAM);
	connection("::1", SOCK_STREAM);
	descriptors();
	terminal();
	return 0;
}
