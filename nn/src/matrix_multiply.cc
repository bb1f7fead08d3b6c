#include "relievo/nn/matrix_multiply.h"

#include <oneapi/dnnl/dnnl.h>

#include "relievo/core/error.h"
#include "relievo/core/openmp.h"

namespace relievo {
namespace {

// Calls the oneDNN `function` on the current thread only, and throws if it fails.
template <typename Function>
void CallOneDnn(Function function) {
  const dnnl_status_t status = RunWithoutOpenMp(function);
  if (status != dnnl_success) throw Error("oneDNN failed with status {}", static_cast<int>(status));
}

}  // namespace

void MultiplyMatrices(int row_count, int column_count, int inner_size, MatrixOperand a,
                      MatrixOperand b, float beta, float* result, int result_stride) {
  CallOneDnn([&] {
    return dnnl_sgemm(a.transpose_flag, b.transpose_flag, row_count, column_count, inner_size, 1,
                      a.data, a.stride, b.data, b.stride, beta, result, result_stride);
  });
}

void MultiplyInt8Matrices(const uint8_t* a, int row_count, const int8_t* b, int column_count,
                          int inner_size, int32_t* result) {
  const int32_t result_offset = 0;
  CallOneDnn([&] {
    return dnnl_gemm_u8s8s32('N', 'T', 'F', row_count, column_count, inner_size, 1, a, inner_size,
                             0, b, inner_size, 0, 0, result, column_count, &result_offset);
  });
}

}  // namespace relievo
