#pragma once

namespace relievo {

// What limits a stage. Processors differ by a separate factor in each.
enum class WorkKind {
  kVector,
  kDescriptorMatching,  // Several times faster with VNNI.
  kScalar,
  kSerial,  // Scalar, on one thread.
};

// Returns the time that the current threads need for such work, relative to the reference machine's
// two cores. Measures a kernel for tens of milliseconds.
double MeasureRelativeCpuTime(WorkKind kind);

}  // namespace relievo
