#include "relievo/io/placement.h"

#include <format>

#include "io/system/number_format.h"
#include "relievo/io/file.h"

namespace relievo {

std::string FormatHeaderComments(const Placement& placement, std::string_view comment_prefix) {
  std::string text = std::format("{}{}\n", comment_prefix, kGeneratorTag);
  if (!placement.crs.empty()) text += std::format("{}crs {}\n", comment_prefix, placement.crs);
  if (const Eigen::Vector3d& offset = placement.offset; !placement.crs.empty() || !offset.isZero(0))
    text += std::format("{}offset {} {} {}\n", comment_prefix, FormatDecimal(offset.x()),
                        FormatDecimal(offset.y()), FormatDecimal(offset.z()));
  return text;
}

}  // namespace relievo
