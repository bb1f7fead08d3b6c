#include <algorithm>
#include <climits>
#include <functional>
#include <memory>

#include "pipeline/control/control_files.h"
#include "pipeline/control/control_json.h"
#include "relievo/io/jpeg_region.h"
#include "tools/viewer/control_import.h"
#include "tools/viewer/control_session.h"
#include "tools/viewer/image_regions.h"
#include "tools/viewer/proposal_job.h"
#include "tools/viewer/routes.h"
#include "tools/viewer/user_files.h"

namespace relievo {
namespace {

const MarkingImage& FindRequestedImage(const MarkingScene& scene, const HttpRequest& request) {
  const std::string& name = request.GetParameter("image");
  const MarkingImage* image = scene.FindImage(name);
  if (image == nullptr)
    throw HttpError(HttpStatus::kNotFound, "{} is not a registered image", name);
  return *image;
}

OrderedJson DescribeControlCrs(const std::optional<Crs>& crs) {
  if (!crs) return nullptr;
  return {{"code", crs->code},
          {"name", crs->name},
          {"is_geographic", crs->is_geographic},
          {"meters_per_unit", crs->is_geographic ? 1 : crs->meters_per_unit}};
}

class ControlRoutes {
 public:
  explicit ControlRoutes(const ViewerSession& session)
      : session_(session), control_(session), regions_(session), proposals_(session, control_) {}

  HttpResponse GetScene(const HttpRequest& /*request*/) {
    const std::shared_ptr<const MarkingRun> run = control_.GetRun();
    return CreateJsonResponse({{"images", SerializeMarkingImages(run->scene)},
                               {"crs", DescribeControlCrs(run->georeference.crs)}});
  }

  HttpResponse GetRegion(const HttpRequest& request) {
    const std::shared_ptr<const MarkingRun> run = control_.GetRun();
    const MarkingImage& image = FindRequestedImage(run->scene, request);
    const Eigen::Vector2i corner(request.GetInteger("x", 0, image.size.width),
                                 request.GetInteger("y", 0, image.size.height)),
        size(request.GetInteger("width", 1, ImageRegionReader::kMaxRegionSidePx),
             request.GetInteger("height", 1, ImageRegionReader::kMaxRegionSidePx));
    return {"image/jpeg",
            regions_.EncodeRegion(image.name, image.size,
                                  request.GetInteger("level", 0, kMaxJpegPyramidLevel),
                                  {corner, corner + size})};
  }

  HttpResponse GetProject(const HttpRequest& /*request*/) {
    WarningCollector progress;
    const std::shared_ptr<const ControlState> state = control_.GetState(progress);
    return CreateStateResponse(*state, progress);
  }

  HttpResponse GetViews(const HttpRequest& request) {
    const std::shared_ptr<const ControlState> state = GetStateSilently();
    const std::vector<PointEvaluation>& points = state->evaluation.points;
    const int index = request.GetInteger("point", 0, static_cast<int>(points.size()) - 1);
    return CreateJsonResponse(SerializePointViews(state->run->scene, points[index]));
  }

  HttpResponse GetImagePoints(const HttpRequest& request) {
    const std::shared_ptr<const ControlState> state = GetStateSilently();
    return CreateJsonResponse(SerializeImagePoints(FindRequestedImage(state->run->scene, request),
                                                   state->project, state->evaluation));
  }

  HttpResponse ReplaceProject(const HttpRequest& request) {
    WarningCollector progress;
    return EditProject(request, progress, [&](const MarkingRun& /*run*/, ControlProject& project) {
      project = ParseControlProject(request.ParseJsonBody());
    });
  }

  // The body is the file.
  HttpResponse ImportList(const HttpRequest& request) {
    ControlListOverrides overrides;
    if (request.parameters.contains("crs")) overrides.crs_text = request.GetParameter("crs");
    if (request.parameters.contains("northing_first"))
      overrides.is_northing_first = request.GetInteger("northing_first", 0, 1) == 1;
    WarningCollector progress;
    return EditProject(request, progress, [&](const MarkingRun& run, ControlProject& project) {
      ImportControlList(session_, run, request.body, request.GetParameter("name"), overrides,
                        project, progress);
    });
  }

  HttpResponse ImportKnownFile(const HttpRequest& request) {
    const std::vector<KnownControlFile> files = ListKnownControlFiles(session_);
    const Path path = request.GetParameter("path");
    const auto file = std::ranges::find(files, path, &KnownControlFile::path);
    if (file == files.end())
      throw HttpError(HttpStatus::kForbidden, "{} is not a control file of this run",
                      path.string());
    WarningCollector progress;
    return EditProject(request, progress, [&](const MarkingRun& run, ControlProject& project) {
      ImportKnownControlFile(session_, run, *file, project, progress);
    });
  }

  HttpResponse GetFiles(const HttpRequest& /*request*/) {
    return ExportFiles([](const char* name, const std::string& content) {
      return OrderedJson{{"name", name}, {"content", content}};
    });
  }

  HttpResponse SaveFiles(const HttpRequest& /*request*/) {
    return ExportFiles([&](const char* name, const std::string& content) {
      return OrderedJson{{"name", SaveUserFile(session_.output_directory(), name, content)}};
    });
  }

  HttpResponse GetProposalStatus(const HttpRequest& /*request*/) {
    return CreateJsonResponse(proposals_.GetStatus());
  }

  HttpResponse StartProposal(const HttpRequest& request) {
    proposals_.Start();
    return GetProposalStatus(request);
  }

  HttpResponse CancelProposal(const HttpRequest& request) {
    proposals_.Cancel();
    return GetProposalStatus(request);
  }

 private:
  std::shared_ptr<const ControlState> GetStateSilently() {
    Progress silent_progress;
    return control_.GetState(silent_progress);
  }

  HttpResponse CreateStateResponse(const ControlState& state, const WarningCollector& progress) {
    OrderedJson files = OrderedJson::array();
    for (const KnownControlFile& file : ListKnownControlFiles(session_)) {
      files.push_back({{"path", file.path.string()},
                       {"name", file.path.filename().string()},
                       {"has_scale_bars", file.has_scale_bars},
                       {"is_run_input", file.is_run_input}});
    }
    return CreateJsonResponse(
        {{"revision", state.revision},
         {"project", SerializeControlProject(state.project)},
         {"crs", DescribeControlCrs(state.crs)},
         {"evaluation",
          SerializeControlEvaluation(state.run->scene, state.project, state.evaluation)},
         {"known_files", files},
         {"warnings", progress.warnings}});
  }

  HttpResponse EditProject(const HttpRequest& request, WarningCollector& progress,
                           const ControlSession::Edit& edit) {
    const std::shared_ptr<const ControlState> state =
        control_.ApplyEdit(request.GetInteger("revision", 0, INT_MAX), edit, progress);
    return CreateStateResponse(*state, progress);
  }

  // The files are keyed by their flag of `reconstruct`.
  HttpResponse ExportFiles(
      const std::function<OrderedJson(const char* name, const std::string& content)>& export_file) {
    WarningCollector progress;
    const ControlFileContents contents = FormatControlFiles(GetStateSilently()->project, progress);
    OrderedJson files = OrderedJson::object();
    if (contents.gcp_list) files["gcp"] = export_file(kGcpListFileName, *contents.gcp_list);
    if (contents.scale_bars)
      files["scale-bars"] = export_file(kScaleBarFileName, *contents.scale_bars);
    return CreateJsonResponse({{"files", files}, {"warnings", progress.warnings}});
  }

  const ViewerSession& session_;
  ControlSession control_;
  ImageRegionReader regions_;
  ProposalJob proposals_;
};

}  // namespace

void AddControlRoutes(Router& router, const ViewerSession& session) {
  const auto routes = std::make_shared<ControlRoutes>(session);
  const auto bind = [&](HttpResponse (ControlRoutes::*method)(const HttpRequest&)) {
    return [routes, method](const HttpRequest& request) { return (*routes.*method)(request); };
  };
  router.AddGet("api/control/scene", bind(&ControlRoutes::GetScene));
  router.AddGet("api/control/region", bind(&ControlRoutes::GetRegion));
  router.AddGet("api/control/project", bind(&ControlRoutes::GetProject));
  router.AddGet("api/control/views", bind(&ControlRoutes::GetViews));
  router.AddGet("api/control/image-points", bind(&ControlRoutes::GetImagePoints));
  router.AddPost("api/control/project", bind(&ControlRoutes::ReplaceProject));
  router.AddPost("api/control/import", bind(&ControlRoutes::ImportList));
  router.AddPost("api/control/import-known", bind(&ControlRoutes::ImportKnownFile));
  router.AddGet("api/control/files", bind(&ControlRoutes::GetFiles));
  router.AddPost("api/control/files", bind(&ControlRoutes::SaveFiles));
  router.AddGet("api/control/proposal", bind(&ControlRoutes::GetProposalStatus));
  router.AddPost("api/control/proposal", bind(&ControlRoutes::StartProposal));
  router.AddPost("api/control/proposal/cancel", bind(&ControlRoutes::CancelProposal));
}

}  // namespace relievo
