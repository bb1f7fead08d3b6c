#include "tests/io/tagging.h"

#include <exiv2/exiv2.hpp>

namespace relievo {

void AddTags(const Path& path, const std::map<std::string, std::string>& exif_tags,
             const std::string& xmp_attributes) {
  const auto image = Exiv2::ImageFactory::open(path.string());
  image->readMetadata();
  for (const auto& [key, value] : exif_tags) image->exifData()[key] = value;
  if (!xmp_attributes.empty()) {
    image->xmpPacket() =
        R"(<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">)"
        R"(<rdf:Description xmlns:Camera="urn:camera/" xmlns:DLS="urn:dls/" xmlns:MicaSense="urn:ms/" xmlns:drone-dji="urn:dji/" )" +
        xmp_attributes + "/></rdf:RDF></x:xmpmeta>";
    image->xmpData().setPacket(image->xmpPacket());
    image->writeXmpFromPacket(true);
  }
  image->writeMetadata();
}

}  // namespace relievo
