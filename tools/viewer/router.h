#pragma once

#include <functional>
#include <map>
#include <string>
#include <string_view>

#include "pipeline/report/json.h"
#include "relievo/core/error.h"

// The viewer's routes, independent of the HTTP library. A request reaches a route only after it has
// passed the checks of http_server.h.
namespace relievo {

enum class HttpStatus {
  kOk = 200,
  kBadRequest = 400,
  kForbidden = 403,
  kNotFound = 404,
  kConflict = 409,
  kLengthRequired = 411,
  kContentTooLarge = 413,
  kInternalServerError = 500,
};

// The page receives the message of any exception as {"error": MESSAGE}. A plain `Error` or a JSON
// type error has the status `kBadRequest`.
class HttpError : public Error {
 public:
  template <typename... Args>
  HttpError(HttpStatus status, std::format_string<Args...> format, Args&&... args)
      : Error(format, std::forward<Args>(args)...), status_(status) {}

  HttpStatus status() const { return status_; }

 private:
  HttpStatus status_;
};

struct HttpRequest {
  // Each of these throws if the query parameter is missing, malformed or out of range.
  const std::string& GetParameter(const std::string& name) const;
  int GetInteger(const std::string& name, int min, int max) const;

  OrderedJson ParseJsonBody() const;

  std::string path;  // Decoded, and relative to the page, e.g. "api/results".
  std::map<std::string, std::string> parameters;
  std::string_view body;
};

struct HttpResponse {
  std::string content_type;
  std::string body;
  HttpStatus status = HttpStatus::kOk;
  // Replaces the page's policy, for a document with other needs.
  std::string content_security_policy;
};

HttpResponse CreateJsonResponse(const OrderedJson& json);
HttpResponse CreateBinaryResponse(std::string bytes);
HttpResponse CreateErrorResponse(HttpStatus status, std::string_view message);

enum class HttpMethod { kGet, kPost };

class Router {
 public:
  // Handlers are called concurrently.
  using Handler = std::function<HttpResponse(const HttpRequest&)>;

  void AddGet(std::string path, Handler handler);
  // For every request that changes a file or the server's state.
  void AddPost(std::string path, Handler handler);

  // Calls the handler of exactly `request.path`, and converts an exception to a response.
  HttpResponse Dispatch(HttpMethod method, const HttpRequest& request) const;

 private:
  std::map<std::pair<HttpMethod, std::string>, Handler> handlers_;
};

}  // namespace relievo
