#pragma once

#include <Eigen/Core>
// <opencv2/core/eigen.hpp> requires Eigen to be included first.
#include <opencv2/calib3d.hpp>
#include <opencv2/core/eigen.hpp>

namespace relievo {

inline cv::UsacParams MakeRansacOptions(double max_error_px, int max_iteration_count) {
  cv::UsacParams options;
  options.threshold = max_error_px;
  options.maxIterations = max_iteration_count;
  options.confidence = 0.999;
  return options;
}

template <int kRowCount, int kColumnCount>
Eigen::Matrix<double, kRowCount, kColumnCount> ToEigen(const cv::Mat& cv_matrix) {
  Eigen::Matrix<double, kRowCount, kColumnCount> eigen_matrix;
  cv::cv2eigen(cv_matrix, eigen_matrix);
  return eigen_matrix;
}

}  // namespace relievo
