relievo_module(io PUBLIC relievo::core
  PRIVATE TinyGLTF::TinyGLTF GDAL::GDAL PkgConfig::exiv2 PkgConfig::heif PkgConfig::icu PkgConfig::lcms
          PkgConfig::raw PkgConfig::xxhash JPEG::JPEG SQLite3::SQLite3 nlohmann_json::nlohmann_json gomp)

include(${PROJECT_SOURCE_DIR}/cmake/laszip.cmake)
target_sources(relievo_io PRIVATE $<TARGET_OBJECTS:relievo-laszip>)
target_include_directories(relievo_io SYSTEM PRIVATE ${laszip_include_directories})
# LASzip's headers define global types and macros that collide with those of other libraries.
set_source_files_properties(clouds/laz_compression.cc PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
