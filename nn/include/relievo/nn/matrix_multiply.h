#pragma once

#include <cstdint>

// Single-threaded wrappers of oneDNN's GEMM functions. Matrices are row-major.

namespace relievo {

struct MatrixOperand {
  const float* data;
  int stride;
  char transpose_flag = 'N';  // 'N' or 'T', as in BLAS.
};

// Computes `result` = `a` * `b` + `beta` * `result`, where `a` is `row_count` x `inner_size` and
// `b` is `inner_size` x `column_count` after any transposition.
void MultiplyMatrices(int row_count, int column_count, int inner_size, MatrixOperand a,
                      MatrixOperand b, float beta, float* result, int result_stride);

// Computes `result` = `a` * transpose(`b`), where `a` is `row_count` x `inner_size` and `b` is
// `column_count` x `inner_size`. Without VNNI, it is exact only if no element of `a` exceeds 127.
void MultiplyInt8Matrices(const uint8_t* a, int row_count, const int8_t* b, int column_count,
                          int inner_size, int32_t* result);

}  // namespace relievo
