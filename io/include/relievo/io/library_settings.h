#pragma once

namespace relievo {

// Applies the process-wide third-party settings that Relievo recommends. An application calls it
// once at start-up, before it starts threads; the library never calls it. It does no I/O.
//   - Mutes Exiv2's log, which otherwise prints warnings about malformed metadata to stderr.
//   - Enables Exiv2's BMFF parser. Exiv2 has no per-file switch, so without this call `ReadTags`
//     reports the metadata of Canon CR3 files as corrupt.
//   - Limits GDAL's block cache to 64 MiB instead of 5% of RAM. Memory estimates assume this limit.
// Apart from CR3 metadata, all readers and writers give correct results without this call.
void ConfigureIoLibraries();

}  // namespace relievo
