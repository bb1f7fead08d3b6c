#include "stereo/internal/occlusion.h"

#include <algorithm>
#include <cmath>

#include "relievo/core/parallel.h"

namespace relievo {

void FillOcclusions(float fallback_disparity, LabelMap& label_map) {
  ParallelFor(label_map.label.height(), [&](int y) {
    float* row_begin = label_map.label.Row(y);
    float* row_end = row_begin + label_map.label.width();
    for (float* gap_begin = row_begin;
         (gap_begin = std::find(gap_begin, row_end, INFINITY)) != row_end;) {
      float* gap_end =
          std::find_if(gap_begin, row_end, [](float label) { return label != INFINITY; });
      std::fill(
          gap_begin, gap_end,
          SelectBackgroundDisparity(gap_begin > row_begin ? gap_begin[-1] : INFINITY,
                                    gap_end < row_end ? *gap_end : INFINITY, fallback_disparity));
      std::fill_n(&label_map.confidence(static_cast<int>(gap_begin - row_begin), y),
                  gap_end - gap_begin, kFilledConfidence);
      gap_begin = gap_end;
    }
  });
}

}  // namespace relievo
