#include "relievo/io/keyframe_tags.h"

#include <cmath>
#include <format>

#include "io/metadata/xmp_packet.h"

namespace relievo {

void WriteKeyframeTags(const Path& path, ImageSize size, const KeyframeTags& keyframe) {
  ImageTags tags{.camera = {.is_equirectangular = keyframe.is_equirectangular},
                 .acquisition = {.timestamp_s = keyframe.timestamp_s}};
  std::string properties = std::format(R"( relievo:VideoFrameTime="{:.6f}")", keyframe.timestamp_s);
  if (keyframe.gnss_sample) {
    tags.acquisition.gnss = keyframe.gnss_sample->gnss;
    if (keyframe.gnss_sample->is_height_ellipsoidal)
      properties += R"( relievo:HeightDatum="ellipsoid")";
  }
  WriteTags(path, size, tags,
            R"(<x:xmpmeta xmlns:x="adobe:ns:meta/">)"
            R"(<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">)"
            R"(<rdf:Description rdf:about="" xmlns:relievo="urn:relievo:keyframe:1/")" +
                properties + "/></rdf:RDF></x:xmpmeta>");
}

void ReadKeyframeTags(std::string_view xmp_text, ImageTags& tags) {
  const XmpPacket xmp(xmp_text);
  const double timestamp_s = xmp.GetNumber("relievo:VideoFrameTime");
  if (std::isnan(timestamp_s)) return;
  tags.acquisition.timestamp_s = timestamp_s;
  tags.acquisition.is_video_frame = true;
  if (xmp.GetText("relievo:HeightDatum") == "ellipsoid")
    tags.acquisition.height_datum = HeightDatum::kEllipsoid;
}

}  // namespace relievo
