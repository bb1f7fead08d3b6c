#include "relievo/geo/crs_names.h"

#include <memory>

#include "geo/crs/proj_handles.h"

namespace relievo {
namespace {

std::optional<std::string> FindEpsgNumber(const std::string& name, PJ_TYPE type) {
  const ProjContext context = CreateProjContext();
  const std::unique_ptr<PJ_OBJ_LIST, decltype(&proj_list_destroy)> matches(
      proj_create_from_name(context.get(), "EPSG", name.c_str(), &type, 1,
                            /*approximateMatch=*/0, /*limitResultCount=*/1, nullptr),
      proj_list_destroy);
  if (!matches || proj_list_get_count(matches.get()) == 0) return std::nullopt;
  return proj_get_id_code(ProjObject(proj_list_get(context.get(), matches.get(), 0)).get(), 0);
}

}  // namespace

std::optional<std::string> FindCrsCodeByName(const std::string& name) {
  // "CH1903+ / LV95" has a plus sign, but not between spaces.
  const size_t plus_index = name.find(" + ");
  const auto horizontal_number = FindEpsgNumber(name.substr(0, plus_index), PJ_TYPE_PROJECTED_CRS);
  if (!horizontal_number) return std::nullopt;
  std::string code = "EPSG:" + *horizontal_number;
  if (plus_index == std::string::npos) return code;
  // Receivers insert the geoid model, as in "NAVD88(GEOID18) height (ftUS)".
  std::string vertical_name = name.substr(plus_index + 3);
  auto vertical_number = FindEpsgNumber(vertical_name, PJ_TYPE_VERTICAL_CRS);
  const size_t model_begin = vertical_name.find('('), model_end = vertical_name.find(" height");
  if (!vertical_number && model_begin < model_end && model_end != std::string::npos) {
    vertical_number = FindEpsgNumber(vertical_name.erase(model_begin, model_end - model_begin),
                                     PJ_TYPE_VERTICAL_CRS);
  }
  return vertical_number ? code + "+" + *vertical_number : code;
}

}  // namespace relievo
