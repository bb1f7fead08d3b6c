#pragma once

// Declared here because <omp.h> is compiler-specific and not always installed. Callers link `gomp`.
extern "C" int omp_get_max_threads();            // NOLINT(readability-identifier-naming)
extern "C" void omp_set_num_threads(int count);  // NOLINT(readability-identifier-naming)

namespace relievo {

// Calls `function` with OpenMP limited to one thread, so that a library called from a oneTBB task
// does not oversubscribe the CPU. `function` must not throw.
template <typename Function>
auto RunWithoutOpenMp(Function function) {
  const int previous_thread_count = omp_get_max_threads();
  omp_set_num_threads(1);
  const auto status = function();
  omp_set_num_threads(previous_thread_count);
  return status;
}

}  // namespace relievo
