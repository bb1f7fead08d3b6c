#pragma once

#include <memory>
#include <string>
#include <thread>

#include "tools/viewer/router.h"

namespace httplib {
class Server;
}

namespace relievo {

inline constexpr size_t kMaxRequestBodyBytes = 8 << 20;  // Also in web/shell/api.js.

// Serves a router on the loopback interface, on threads of its own. A request is refused unless its
// path starts with a random token, its Host is this server, its Origin is absent or this server,
// and its body has a declared length within the limit.
class HttpServer {
 public:
  // A `port` of 0 selects a free one. `router` must outlive the server.
  HttpServer(const Router& router, int port);
  HttpServer(const HttpServer&) = delete;
  HttpServer& operator=(const HttpServer&) = delete;
  // Waits for the requests in progress.
  ~HttpServer();

  // Returns the page's URL, which includes the token.
  std::string GetUrl() const;

 private:
  std::string base_path_;  // "/TOKEN/"
  int port_ = 0;
  std::unique_ptr<httplib::Server> server_;
  std::jthread listener_;
};

}  // namespace relievo
