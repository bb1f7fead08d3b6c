relievo_module(pipeline
  PUBLIC relievo::align relievo::core relievo::device relievo::geo relievo::io relievo::synth
  PRIVATE relievo::mvs relievo::nn relievo::sfm relievo::fusion nlohmann_json::nlohmann_json
          PkgConfig::xxhash)
target_compile_definitions(relievo_pipeline PRIVATE RELIEVO_VERSION="${PROJECT_VERSION}")

# The report's HTML template is compiled in, together with the system's three.js.
find_path(RELIEVO_THREE three.min.js PATHS /usr/share/javascript/three REQUIRED)
set(scripts ${RELIEVO_THREE}/three.min.js ${RELIEVO_THREE}/examples/js/controls/OrbitControls.js
            report/cartography.js report/elements.js report/viewer.js report/maps.js report/survey.js
            report/calibration.js report/report.js)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${scripts} report/page.html)
file(READ report/page.html html)
foreach(path IN LISTS scripts)
  file(READ ${path} script)
  string(APPEND html "<script>\n${script}\n</script>\n")
endforeach()
file(CONFIGURE OUTPUT report_template.cc @ONLY CONTENT
  "namespace relievo { const char* GetReportTemplate() { return R\"relievo(@html@)relievo\"; } }")
target_sources(relievo_pipeline PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/report_template.cc)
