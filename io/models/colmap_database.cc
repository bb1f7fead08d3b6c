#include "relievo/io/colmap_database.h"

#include <sqlite3.h>

#include <memory>
#include <string>
#include <type_traits>

#include "relievo/core/error.h"

namespace relievo {
namespace {

class SqliteDatabase {
 public:
  explicit SqliteDatabase(const Path& path) : path_(absolute(path)) {
    sqlite3* connection = nullptr;
    const int status = sqlite3_open_v2(path_.c_str(), &connection, SQLITE_OPEN_READWRITE, nullptr);
    connection_.reset(connection);
    CheckStatus(status);
  }

  // Binds `values` to the parameters of `sql`, as integers, text or blobs, and executes it.
  template <typename... Values>
  void Execute(const char* sql, const Values&... values) {
    sqlite3_stmt* statement = nullptr;
    CheckStatus(sqlite3_prepare_v2(connection_.get(), sql, -1, &statement, nullptr));
    const std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)> owner(statement, sqlite3_finalize);
    [[maybe_unused]] int parameter_index = 0;
    (CheckStatus(BindParameter(statement, ++parameter_index, values)), ...);
    CheckStatus(sqlite3_step(statement));
  }

 private:
  template <typename T>
  static int BindParameter(sqlite3_stmt* statement, int index, const T& value) {
    if constexpr (std::is_integral_v<T>) {
      return sqlite3_bind_int64(statement, index, static_cast<int64_t>(value));
    } else if constexpr (std::is_same_v<T, std::string>) {
      return sqlite3_bind_text(statement, index, value.c_str(), -1, SQLITE_STATIC);
    } else {
      return sqlite3_bind_blob64(statement, index, value.data(),
                                 value.size() * sizeof(*value.data()), SQLITE_STATIC);
    }
  }

  void CheckStatus(int status) const {
    if (status == SQLITE_OK || status == SQLITE_DONE) return;
    throw Error("{}: {}", path_.string(), sqlite3_errmsg(connection_.get()));
  }

  Path path_;
  std::unique_ptr<sqlite3, int (*)(sqlite3*)> connection_{nullptr, sqlite3_close};
};

}  // namespace

void PopulateColmapDatabase(const Path& path, const SparseModel& model,
                            std::span<const VerifiedPair> pairs) {
  constexpr int64_t kPairIdMultiplier = 2'147'483'647;  // COLMAP's kMaxNumImages.
  constexpr int kUncalibratedConfig = 3;                // COLMAP's TwoViewGeometry::UNCALIBRATED.
  SqliteDatabase database(path);
  database.Execute("BEGIN");
  for (const auto& [id, camera] : model.cameras) {
    database.Execute(
        "INSERT INTO cameras(camera_id, model, width, height, params, prior_focal_length) "
        "VALUES(?, ?, ?, ?, ?, 1)",
        id, static_cast<int>(camera.model), camera.width, camera.height, camera.parameters);
  }
  for (const auto& [id, image] : model.images) {
    database.Execute("INSERT INTO images(image_id, name, camera_id) VALUES(?, ?, ?)", id,
                     image.name, image.camera_id);
    std::vector<Eigen::Vector2f> positions_px;
    positions_px.reserve(image.keypoints.size());
    for (const Keypoint& keypoint : image.keypoints)
      positions_px.emplace_back(keypoint.pixel.cast<float>());
    database.Execute("INSERT INTO keypoints(image_id, rows, cols, data) VALUES(?, ?, 2, ?)", id,
                     positions_px.size(), positions_px);
  }
  for (const VerifiedPair& pair : pairs) {
    const Eigen::Matrix<double, 3, 3, Eigen::RowMajor> row_major_matrix = pair.fundamental_matrix;
    database.Execute(
        "INSERT INTO two_view_geometries(pair_id, rows, cols, data, config, F) "
        "VALUES(?, ?, 2, ?, ?, ?)",
        pair.image_id1 * kPairIdMultiplier + pair.image_id2, pair.inlier_matches.size(),
        pair.inlier_matches, kUncalibratedConfig, row_major_matrix);
  }
  database.Execute("COMMIT");
}

}  // namespace relievo
