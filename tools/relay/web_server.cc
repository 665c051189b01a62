#include "tools/relay/web_server.h"

// clang-format off
#include <utility>  // Asio 1.74 uses std::exchange without including this.
// clang-format on

#include <array>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/beast/core.hpp>
#include <boost/beast/http.hpp>
#include <boost/beast/websocket.hpp>
#include <chrono>
#include <stdexcept>

namespace dumplens::relay {
namespace {

namespace asio = boost::asio;
namespace beast = boost::beast;
using asio::ip::tcp;
using beast::error_code;
using Request = beast::http::request<beast::http::empty_body>;
using Response = beast::http::response<beast::http::span_body<const char>>;

constexpr std::chrono::seconds kRequestTime{30};

std::string_view View(beast::string_view text) { return {text.data(), text.size()}; }

class SocketLink final : public PageLink, public std::enable_shared_from_this<SocketLink> {
 public:
  SocketLink(tcp::socket socket, Hub& hub) : socket_(std::move(socket)), hub_(hub) {}

  void Start(const Request& request) {
    socket_.binary(true);
    socket_.auto_fragment(false);
    socket_.read_message_max(hub_.bounds().frame_bytes);
    // The pings free the lease of a page whose machine has gone.
    socket_.set_option(beast::websocket::stream_base::timeout{
        std::chrono::seconds(5), std::chrono::seconds(120), /*keep_alive_pings=*/true});
    socket_.async_accept(request, [self = shared_from_this()](error_code error) {
      if (error) return;
      self->hub_.Attach(*self);
      self->Read();
    });
  }

  void Close(std::string_view reason) override {
    if (std::exchange(closing_, true)) return;
    const beast::websocket::close_reason why(beast::websocket::close_code::policy_error,
                                             {reason.data(), reason.size()});
    socket_.async_close(why, [self = shared_from_this()](error_code) {});
  }

 private:
  void Read() {
    socket_.async_read(incoming_, [self = shared_from_this()](error_code error, size_t size) {
      if (error) return self->hub_.Detach(*self);
      const auto* bytes = static_cast<const char*>(self->incoming_.data().data());
      self->hub_.OnFrame(*self, {bytes, self->socket_.got_binary() ? size : 0});
      self->incoming_ = {};
      self->Read();
    });
  }

  void Write(const Frame& frame) override {
    if (closing_) return;
    header_ = {envelope::VERSION, static_cast<uint8_t>(frame.kind)};
    const std::array<asio::const_buffer, 2> parts = {asio::buffer(header_),
                                                     asio::buffer(*frame.payload)};
    socket_.async_write(parts, [self = shared_from_this()](error_code error, size_t /*size*/) {
      error ? self->hub_.Detach(*self) : self->hub_.OnWritten(*self);
    });
  }

  beast::websocket::stream<tcp::socket, /*deflateSupported=*/false> socket_;
  Hub& hub_;
  beast::flat_buffer incoming_;
  std::array<uint8_t, 2> header_{};
  bool closing_ = false;
};

struct Offer {
  http::Access access;
  std::string page_html;
  Hub& hub;
};

// One HTTP request and its answer.
class Exchange : public std::enable_shared_from_this<Exchange> {
 public:
  Exchange(tcp::socket socket, const Offer& offer)
      : socket_(std::move(socket)),
        deadline_(socket_.get_executor(), kRequestTime),
        offer_(offer) {}

  void Start() {
    deadline_.async_wait([this, weak = weak_from_this()](error_code error) {
      if (!error && !weak.expired()) socket_.close(error);
    });
    beast::http::async_read(socket_, buffer_, request_,
                            [self = shared_from_this()](error_code error, size_t /*size*/) {
                              if (!error) self->Answer();
                            });
  }

 private:
  void Answer() {
    using beast::http::field;
    http::Credentials credentials{.target = View(request_.target()),
                                  .host = View(request_[field::host]),
                                  .authorization = View(request_[field::authorization])};
    if (request_.count(field::origin) > 0) credentials.origin = View(request_[field::origin]);
    if (const auto refusal = offer_.access.Check(credentials)) {
      return Send(refusal->status, "text/plain", refusal->message);
    }
    if (request_.method() != beast::http::verb::get) return Send(405, "text/plain", "use GET");
    const std::string_view path = credentials.target.substr(0, credentials.target.find('?'));
    if (path != "/" && path != "/index.html") return Send(404, "text/plain", "no such page");
    if (beast::websocket::is_upgrade(request_)) {
      return std::make_shared<SocketLink>(std::move(socket_), offer_.hub)->Start(request_);
    }
    Send(200, "text/html; charset=utf-8", offer_.page_html);
  }

  void Send(int status, const char* type, std::string_view body) {
    deadline_.cancel();
    response_.result(status);
    response_.set("Content-Type", type);
    response_.set("Cache-Control", "no-store");
    response_.set("Referrer-Policy", "no-referrer");  // The address holds the token.
    response_.set("X-Content-Type-Options", "nosniff");
    response_.set("X-Frame-Options", "DENY");
    response_.keep_alive(false);
    response_.body() = {body.data(), body.size()};
    response_.prepare_payload();
    beast::http::async_write(socket_, response_,
                             [self = shared_from_this()](error_code /*error*/, size_t /*size*/) {});
  }

  tcp::socket socket_;
  asio::steady_timer deadline_;
  const Offer& offer_;
  beast::flat_buffer buffer_;
  Request request_;
  Response response_;
};

}  // namespace

struct WebServer::Site {
  void Accept() {
    acceptor.async_accept([this](error_code error, tcp::socket socket) {
      // Out of descriptors, most likely. The next tick tries again.
      accepting = !error;
      if (error) return;
      socket.set_option(tcp::no_delay(true), error);
      std::make_shared<Exchange>(std::move(socket), offer)->Start();
      Accept();
    });
  }

  void Tick() {
    if (!std::exchange(accepting, true)) Accept();
    offer.hub.Tick();
    clock.expires_after(std::chrono::seconds(1));
    clock.async_wait([this](error_code /*error*/) { Tick(); });
  }

  Offer offer;
  asio::io_context loop{1};
  tcp::acceptor acceptor{loop};
  asio::steady_timer clock{loop};
  bool accepting = false;
};

WebServer::WebServer(http::Access access, unsigned port, std::string page_html, Hub& hub)
    : site_(new Site{.offer{std::move(access), std::move(page_html), hub}}) {
  const std::string& host = site_->offer.access.listen_host;
  try {
    const auto found = tcp::resolver(site_->loop).resolve(host, std::to_string(port));
    site_->acceptor = tcp::acceptor(site_->loop, found.begin()->endpoint());
  } catch (const boost::system::system_error& error) {
    throw std::runtime_error("cannot serve the page on " + host + ":" + std::to_string(port) +
                             ": " + error.code().message());
  }
}

WebServer::~WebServer() = default;

unsigned WebServer::port() const { return site_->acceptor.local_endpoint().port(); }

void WebServer::Run() {
  site_->Tick();
  site_->loop.run();
}

void WebServer::Stop() { site_->loop.stop(); }

void WebServer::Post(std::function<void()> task) { asio::post(site_->loop, std::move(task)); }

}  // namespace dumplens::relay
