#include "relievo/sfm/flights.h"

#include "tests/support/support.h"

namespace relievo {
namespace {

TEST(Flights, SplitsBySourceAndCaptureInterval) {
  const std::vector<CaptureEvent> captures = {
      {"camera 1", 0}, {"camera 2", 10}, {"camera 1", 150}, {"camera 1", 301}, {"camera 2", 20}};
  EXPECT_THAT(AssignFlightIndices(captures), testing::ElementsAre(0, 1, 0, 2, 1));
}

}  // namespace
}  // namespace relievo
