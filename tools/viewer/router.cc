#include "tools/viewer/router.h"

#include "relievo/core/text.h"

namespace relievo {

const std::string& HttpRequest::GetParameter(const std::string& name) const {
  const auto parameter = parameters.find(name);
  if (parameter == parameters.end()) throw Error("the parameter '{}' is missing", name);
  return parameter->second;
}

int HttpRequest::GetInteger(const std::string& name, int min, int max) const {
  const std::optional<int> value = ParseNumber<int>(GetParameter(name));
  if (!value || *value < min || *value > max)
    throw Error("{}: '{}' is not an integer from {} to {}", name, GetParameter(name), min, max);
  return *value;
}

OrderedJson HttpRequest::ParseJsonBody() const {
  // Copying and serializing a value are recursive.
  static constexpr int kMaxDepth = 64;
  return OrderedJson::parse(body, [](int depth, OrderedJson::parse_event_t, OrderedJson&) {
    if (depth > kMaxDepth) throw Error("the JSON body has more than {} levels", kMaxDepth);
    return true;
  });
}

HttpResponse CreateJsonResponse(const OrderedJson& json) {
  return {"application/json", SerializeJson(json, -1)};
}

HttpResponse CreateBinaryResponse(std::string bytes) {
  return {"application/octet-stream", std::move(bytes)};
}

HttpResponse CreateErrorResponse(HttpStatus status, std::string_view message) {
  HttpResponse response = CreateJsonResponse({{"error", message}});
  response.status = status;
  return response;
}

void Router::AddGet(std::string path, Handler handler) {
  handlers_[{HttpMethod::kGet, std::move(path)}] = std::move(handler);
}

void Router::AddPost(std::string path, Handler handler) {
  handlers_[{HttpMethod::kPost, std::move(path)}] = std::move(handler);
}

HttpResponse Router::Dispatch(HttpMethod method, const HttpRequest& request) const {
  const auto route = handlers_.find({method, request.path});
  if (route == handlers_.end()) return CreateErrorResponse(HttpStatus::kNotFound, "no such route");
  try {
    return route->second(request);
  } catch (const HttpError& error) {
    return CreateErrorResponse(error.status(), error.what());
  } catch (const Error& error) {
    return CreateErrorResponse(HttpStatus::kBadRequest, error.what());
  } catch (const OrderedJson::exception& error) {
    return CreateErrorResponse(HttpStatus::kBadRequest, error.what());
  } catch (const std::exception& error) {
    return CreateErrorResponse(HttpStatus::kInternalServerError, error.what());
  }
}

}  // namespace relievo
