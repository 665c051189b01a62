#include "tools/relay/job_port.h"

#include <fcntl.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <system_error>
#include <vector>

namespace dumplens::relay {
namespace {

void SetOption(int socket, int level, int option, int value) {
  setsockopt(socket, level, option, &value, sizeof(value));
}

struct Endpoint {
  sockaddr* address() { return reinterpret_cast<sockaddr*>(&storage); }

  // The numeric host and port.
  std::pair<std::string, std::string> Text() {
    std::array<char, NI_MAXHOST> host{};
    std::array<char, NI_MAXSERV> port{};
    getnameinfo(address(), size, host.data(), host.size(), port.data(), port.size(),
                NI_NUMERICHOST | NI_NUMERICSERV);
    return {host.data(), port.data()};
  }

  sockaddr_storage storage{};
  socklen_t size = sizeof(storage);
};

}  // namespace

JobPort::JobPort(const std::string& host, unsigned port) {
  const std::string failure = "cannot listen for jobs on " + host + ":" + std::to_string(port);
  // MindSpore dials IPv4 only.
  const addrinfo hints{.ai_family = AF_INET, .ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (getaddrinfo(host.c_str(), std::to_string(port).c_str(), &hints, &found) != 0) {
    throw std::system_error(std::make_error_code(std::errc::address_not_available), failure);
  }
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> owner(found, freeaddrinfo);
  listener_ = socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
  SetOption(listener_, SOL_SOCKET, SO_REUSEADDR, 1);
  Endpoint bound;
  if (bind(listener_, found->ai_addr, found->ai_addrlen) != 0 || listen(listener_, 64) != 0 ||
      getsockname(listener_, bound.address(), &bound.size) != 0) {
    const int cause = errno;
    close(listener_);
    throw std::system_error(cause, std::generic_category(), failure);
  }
  port_ = std::stoul(bound.Text().second);
}

JobPort::~JobPort() {
  Stop();
  for (const auto& [socket, connection] : watched_) close(socket);
  close(listener_);
}

void JobPort::Start(Handlers handlers) {
  handlers_ = std::move(handlers);
  thread_ = std::thread([this] {
    while (!stopping_) Watch();
  });
}

void JobPort::Stop() {
  stopping_ = true;
  shutdown(listener_, SHUT_RDWR);  // Wakes the thread.
  if (thread_.joinable()) thread_.join();
}

Peer JobPort::PeerOf(int descriptor) {
  const std::lock_guard lock(mutex_);
  return peers_[descriptor];
}

void JobPort::Watch() {
  std::vector<pollfd> sockets{{.fd = listener_, .events = POLLIN}};
  for (const auto& [socket, connection] : watched_) {
    sockets.push_back({.fd = socket, .events = POLLRDHUP});
  }
  if (poll(sockets.data(), sockets.size(), -1) <= 0) return;
  // Closings first: a job restarted at once must find its predecessor gone.
  for (const pollfd& socket : sockets) {
    if (socket.fd == listener_ || socket.revents == 0) continue;
    handlers_.on_close(watched_.extract(socket.fd).mapped());
    close(socket.fd);
  }
  if (sockets.front().revents & POLLIN) Accept();
}

void JobPort::Accept() {
  Endpoint peer;
  const int socket = accept4(listener_, peer.address(), &peer.size, SOCK_NONBLOCK | SOCK_CLOEXEC);
  const int copy = fcntl(socket, F_DUPFD_CLOEXEC, 0);
  if (copy < 0) {
    if (socket >= 0) close(socket);
    poll(nullptr, 0, 100);  // Out of descriptors, most likely: do not spin.
    return;
  }
  SetOption(socket, IPPROTO_TCP, TCP_NODELAY, 1);
  // A machine that vanishes sends no FIN; these notice it within two minutes.
  SetOption(socket, SOL_SOCKET, SO_KEEPALIVE, 1);
  SetOption(socket, IPPROTO_TCP, TCP_KEEPIDLE, 30);
  SetOption(socket, IPPROTO_TCP, TCP_KEEPINTVL, 10);
  watched_[copy] = ++connections_;
  {
    const std::lock_guard lock(mutex_);
    peers_[socket] = {connections_, peer.Text().first};
  }
  handlers_.adopt(connections_, socket);
}

}  // namespace dumplens::relay
