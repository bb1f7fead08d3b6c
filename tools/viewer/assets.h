#pragma once

#include <span>
#include <string_view>

namespace relievo {

struct ViewerAsset {
  std::string_view path;  // Relative to the page.
  std::string_view content;
};

// The files of web/, and those of three.js that they import. assets.cmake generates the definition.
std::span<const ViewerAsset> GetViewerAssets();

}  // namespace relievo
