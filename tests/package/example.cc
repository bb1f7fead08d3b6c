#include <relievo/pipeline/reconstruct.h>

#include <iostream>

// Usage: example IMAGE_DIRECTORY OUTPUT_DIRECTORY COLMAP_MODEL_DIRECTORY
int main(int argc, char** argv) try {
  if (argc != 4) return 2;
  relievo::Progress silent_progress;
  const relievo::Summary summary =
      relievo::Reconstruct(argv[1], argv[2], {.cameras = argv[3]}, silent_progress);
  std::cout << summary.points << " points\n";
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
