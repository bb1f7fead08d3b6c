#include <map>

#include "pipeline/runtime/output_names.h"
#include "tools/viewer/assets.h"
#include "tools/viewer/routes.h"

namespace relievo {
namespace {

// The report has inline scripts. The sandbox gives it an opaque origin, which the server refuses.
constexpr const char* kReportSecurityPolicy =
    "sandbox allow-scripts allow-modals; default-src 'none'; script-src 'unsafe-inline'; "
    "style-src 'unsafe-inline'; img-src data:; form-action 'none'; frame-ancestors 'none'";

std::string GetContentType(const Path& path) {
  const std::map<Path, std::string> type_by_extension = {{".css", "text/css"},
                                                         {".html", "text/html"},
                                                         {".js", "text/javascript"},
                                                         {".svg", "image/svg+xml"}};
  return type_by_extension.at(path.extension()) + "; charset=utf-8";
}

}  // namespace

void AddPageRoutes(Router& router, const ViewerSession& session) {
  for (const ViewerAsset& asset : GetViewerAssets()) {
    router.AddGet(asset.path == "index.html" ? "" : std::string(asset.path),
                  [&asset](const HttpRequest&) -> HttpResponse {
                    return {GetContentType(asset.path), std::string(asset.content)};
                  });
  }
  router.AddGet(kReportHtmlName, [&session](const HttpRequest&) -> HttpResponse {
    constexpr size_t kMaxReportBytes = 200 << 20;
    const auto lock = session.LockLargeAllocation();
    return {.content_type = GetContentType(kReportHtmlName),
            .body = ReadFile(session.ResolveOutputPath(kReportHtmlName), kMaxReportBytes),
            .content_security_policy = kReportSecurityPolicy};
  });
}

}  // namespace relievo
