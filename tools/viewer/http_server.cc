#include "tools/viewer/http_server.h"

#include <httplib.h>
#include <sys/random.h>

#include <array>
#include <cerrno>
#include <chrono>
#include <optional>

#include "relievo/core/text.h"

namespace relievo {
namespace {

constexpr const char* kLoopbackAddress = "127.0.0.1";
// A browser opens six connections, and more that it leaves idle.
constexpr size_t kRequestThreadCount = 16;
// GLTFLoader reads a tile's texture through a blob URL.
constexpr const char* kPageSecurityPolicy =
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' blob:; "
    "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'";

std::string GenerateToken() {
  std::array<uint64_t, 2> words{};
  if (getrandom(words.data(), sizeof(words), 0) != sizeof(words))
    throw Error("cannot generate a token: {}", std::generic_category().message(errno));
  return std::format("{:016x}{:016x}", words[0], words[1]);
}

// Its duration does not depend on how much of `prefix` matches.
bool StartsWithSecret(std::string_view text, std::string_view prefix) {
  if (text.size() < prefix.size()) return false;
  int difference = 0;
  for (size_t i = 0; i < prefix.size(); ++i) difference |= text[i] ^ prefix[i];
  return difference == 0;
}

// Any other name could be one that a foreign page has pointed at the loopback address.
bool IsOwnAuthority(const std::string& authority, int port) {
  constexpr int kDefaultHttpPort = 80;
  const std::string suffix = port == kDefaultHttpPort ? "" : std::format(":{}", port);
  return authority == kLoopbackAddress + suffix || authority == "localhost" + suffix;
}

// Returns the refusal of `request`, whose body has not been read, if it fails a check.
std::optional<HttpResponse> FindRefusal(const httplib::Request& request, std::string_view base_path,
                                        int port) {
  using enum HttpStatus;
  const std::string host = request.get_header_value("Host");
  if (request.get_header_value_count("Host") != 1 || !IsOwnAuthority(host, port))
    return CreateErrorResponse(kForbidden, "the Host header does not name this server");
  if (request.has_header("Origin") && request.get_header_value("Origin") != "http://" + host)
    return CreateErrorResponse(kForbidden, "the Origin header does not name this server");
  if (!StartsWithSecret(request.path, base_path)) {
    return CreateErrorResponse(
        kForbidden, "the token is missing or wrong; open the URL that relievo view printed");
  }
  // httplib's own limit does not apply to a chunked or compressed body, or to one without a length.
  const bool has_length = request.has_header("Content-Length");
  if (request.has_header("Transfer-Encoding") || request.has_header("Content-Encoding") ||
      (!has_length && request.method != "GET" && request.method != "HEAD"))
    return CreateErrorResponse(kLengthRequired, "a body needs a Content-Length, and no encoding");
  if (has_length &&
      ParseNumber<size_t>(request.get_header_value("Content-Length")).value_or(SIZE_MAX) >
          kMaxRequestBodyBytes) {
    return CreateErrorResponse(kContentTooLarge,
                               std::format("the body exceeds {} MiB", kMaxRequestBodyBytes >> 20));
  }
  return std::nullopt;
}

// Sends the whole body, unencoded. httplib would apply the Range header, and compress text with
// Brotli's slowest level, which takes seconds for three.js; it has no setting for either.
void DisableRangesAndCompression(const httplib::Request& request) {
  auto& mutable_request = const_cast<httplib::Request&>(request);
  mutable_request.headers.erase("Accept-Encoding");
  mutable_request.ranges.clear();
}

void SendResponse(HttpResponse source, httplib::Response& response) {
  response.status = std::to_underlying(source.status);
  response.set_header("Content-Type", source.content_type);
  response.set_header("Content-Security-Policy", source.content_security_policy.empty()
                                                     ? kPageSecurityPolicy
                                                     : source.content_security_policy);
  response.body = std::move(source.body);
}

void ConfigureConnections(httplib::Server& server) {
  server.new_task_queue = [] { return new httplib::ThreadPool(kRequestThreadCount); };
  // The default, SO_REUSEPORT, would let two servers share a port.
  server.set_socket_options([](socket_t socket) {
    const int is_enabled = 1;
    setsockopt(socket, SOL_SOCKET, SO_REUSEADDR, &is_enabled, sizeof(is_enabled));
  });
  server.set_tcp_nodelay(true);
  // Otherwise the unread body of a refused request would be parsed as the next request.
  server.set_keep_alive_max_count(1);
  server.set_keep_alive_timeout(1);  // An idle connection delays the exit by this many seconds.
  server.set_default_headers({{"Cache-Control", "no-store"},
                              {"Cross-Origin-Resource-Policy", "same-origin"},
                              {"Referrer-Policy", "same-origin"},
                              {"X-Content-Type-Options", "nosniff"}});
}

}  // namespace

HttpServer::HttpServer(const Router& router, int port)
    : base_path_(std::format("/{}/", GenerateToken())),
      server_(std::make_unique<httplib::Server>()) {
  ConfigureConnections(*server_);
  server_->set_pre_routing_handler([this](const auto& request, httplib::Response& response) {
    DisableRangesAndCompression(request);
    std::optional<HttpResponse> refusal = FindRefusal(request, base_path_, port_);
    if (!refusal) return httplib::Server::HandlerResponse::Unhandled;
    SendResponse(*std::move(refusal), response);
    return httplib::Server::HandlerResponse::Handled;
  });
  const auto create_handler = [&](HttpMethod method) -> httplib::Server::Handler {
    return [this, &router, method](const httplib::Request& request, httplib::Response& response) {
      SendResponse(router.Dispatch(method, {request.path.substr(base_path_.size()),
                                            {request.params.begin(), request.params.end()},
                                            request.body}),
                   response);
    };
  };
  server_->Get(".*", create_handler(HttpMethod::kGet));
  server_->Post(".*", create_handler(HttpMethod::kPost));

  port_ = port == 0 ? server_->bind_to_any_port(kLoopbackAddress)
          : server_->bind_to_port(kLoopbackAddress, port) ? port
                                                          : -1;
  if (port_ < 0) {
    throw Error("cannot listen on {}:{}: {}; choose another --port", kLoopbackAddress, port,
                std::generic_category().message(errno));
  }
  listener_ = std::jthread([this] { server_->listen_after_bind(); });
  // `stop` has no effect until then.
  while (!server_->is_running()) std::this_thread::sleep_for(std::chrono::milliseconds(1));
}

HttpServer::~HttpServer() { server_->stop(); }

std::string HttpServer::GetUrl() const {
  return std::format("http://{}:{}{}", kLoopbackAddress, port_, base_path_);
}

}  // namespace relievo
