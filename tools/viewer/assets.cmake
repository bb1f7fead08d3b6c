# Writes `output_path`, a source file that embeds the viewer's page and defines `GetViewerAssets`.
# The files in ARGN are below web/.
function(relievo_write_viewer_assets output_path)
  set(directory ${CMAKE_CURRENT_FUNCTION_LIST_DIR})
  set(urls ${ARGN})
  list(TRANSFORM urls PREPEND ${directory}/web/ OUTPUT_VARIABLE paths)
  list(APPEND urls cartography.js)
  list(APPEND paths ${directory}/../../pipeline/report/cartography.js)
  foreach(name build/three.module.js examples/jsm/controls/OrbitControls.js
               examples/jsm/loaders/GLTFLoader.js)
    list(APPEND urls three/${name})
    list(APPEND paths ${RELIEVO_THREE}/${name})
  endforeach()

  set(arrays "")
  set(entries "")
  foreach(url path IN ZIP_LISTS urls paths)
    string(MAKE_C_IDENTIFIER "kAsset_${url}" name)
    string(APPEND arrays "const unsigned char ${name}[] = {\n#embed \"${path}\"\n};\n")
    string(APPEND entries "{\"${url}\", {reinterpret_cast<const char*>(${name}), sizeof(${name})}},\n")
  endforeach()
  file(CONFIGURE OUTPUT ${output_path} @ONLY CONTENT [[
#include "tools/viewer/assets.h"
// NOLINTBEGIN
#ifdef __clang__
#pragma clang diagnostic ignored "-Wc23-extensions"
#endif
@arrays@
std::span<const relievo::ViewerAsset> relievo::GetViewerAssets() {
  static const ViewerAsset kAssets[] = {
@entries@};
  return kAssets;
}
// NOLINTEND
]])
endfunction()
