#pragma once

#include <cmath>
#include <cstdint>
#include <format>
#include <optional>
#include <ostream>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "io/system/number_format.h"
#include "io/system/text_reader.h"
#include "relievo/core/error.h"
#include "relievo/core/sparse_model.h"

// COLMAP's binary and text files have the same fields in the same order. These four archives read
// or write one field at a time through a common interface, so that colmap.cc defines each record
// layout once. `Stored` is a field's type in the binary format, and `field_name` appears in error
// messages.

namespace relievo {

// How the text format delimits a list. The binary format always has a count prefix.
enum class ListFormat { kCountPrefixed, kRestOfLine, kNextLine };

class BinaryInputArchive {
 public:
  explicit BinaryInputArchive(const Path& path)
      : reader_(path), remaining_record_count_(reader_.ReadCount(8)) {}

  // Returns false at the end of the file.
  bool BeginRecord() { return remaining_record_count_-- > 0; }

  template <typename Stored, typename T>
  void VisitNumber(T& value, std::string_view field_name) {
    const auto stored_value = reader_.Read<Stored>();
    if (!std::isfinite(stored_value) ||
        (std::is_same_v<T, int> && stored_value > Stored(INT32_MAX))) {
      ThrowError(std::format("{} is not a valid {}", stored_value, field_name));
    }
    value = static_cast<T>(stored_value);
  }
  void VisitCameraModel(CameraModel& model) {
    const auto id = reader_.Read<int32_t>();
    const std::optional<CameraModel> parsed_model = FindCameraModelById(id);
    if (!parsed_model) ThrowError(std::format("camera model {} is unknown", id));
    model = *parsed_model;
  }
  void VisitSensorType(SensorType& type) {
    type = static_cast<SensorType>(reader_.Read<int32_t>());
  }
  void VisitName(std::string& name) { name = reader_.ReadString(); }

  template <typename Count, typename Item, typename Visitor>
  void VisitList(std::vector<Item>& items, ListFormat /*format*/, Visitor visit_item) {
    items.resize(reader_.ReadCount<Count>(8));
    for (Item& item : items) visit_item(item);
  }

  [[noreturn]] void ThrowError(std::string_view reason) const {
    throw Error("{}: {}", reader_.path().string(), reason);
  }

 private:
  BinaryReader reader_;
  size_t remaining_record_count_;
};

class TextInputArchive {
 public:
  explicit TextInputArchive(const Path& path)
      : reader_(path, " \t", TextReader::kMaxModelFileBytes) {}

  // Returns false at the end of the file.
  bool BeginRecord() {
    if (std::exchange(has_pending_row_, false)) return true;
    if (reader_.remaining_field_count() > 0)
      ThrowError(std::format("too many fields: {} unexpected", reader_.remaining_field_count()));
    return reader_.ReadNextRow();
  }

  template <typename Stored, typename T>
  void VisitNumber(T& value, std::string_view field_name) {
    value = reader_.ReadNumber<T>(field_name);
  }
  void VisitCameraModel(CameraModel& model) {
    const std::string name = reader_.ReadUppercaseField("camera model");
    const std::optional<CameraModel> parsed_model = FindCameraModelByName(name);
    if (!parsed_model) reader_.ThrowInvalidField(name, "camera model");
    model = *parsed_model;
  }
  void VisitSensorType(SensorType& type) {
    const std::string name = reader_.ReadUppercaseField("sensor type");
    if (name != "CAMERA" && name != "IMU") reader_.ThrowInvalidField(name, "sensor type");
    type = name == "IMU" ? SensorType::kImu : SensorType::kCamera;
  }
  void VisitName(std::string& name) { name = reader_.ReadRemainder("image name"); }

  template <typename Count, typename Item, typename Visitor>
  void VisitList(std::vector<Item>& items, ListFormat format, Visitor visit_item) {
    if (format == ListFormat::kCountPrefixed) {
      for (auto remaining_count = reader_.ReadNumber<Count>("count"); remaining_count > 0;
           --remaining_count)
        visit_item(items.emplace_back());
      return;
    }
    // An empty keypoint line is skipped or omitted, and the row is then the next image's record.
    if (format == ListFormat::kNextLine && reader_.ReadNextRow()) {
      has_pending_row_ = reader_.remaining_field_count() % 3 != 0 || !reader_.IsNumericRow();
    }
    while (!has_pending_row_ && reader_.remaining_field_count() > 0)
      visit_item(items.emplace_back());
  }

  [[noreturn]] void ThrowError(std::string_view reason) const { reader_.ThrowError(reason); }

 private:
  TextReader reader_;
  bool has_pending_row_ = false;
};

class BinaryOutputArchive {
 public:
  BinaryOutputArchive(std::ostream& stream, size_t record_count) : stream_(stream) {
    WriteValue<uint64_t>(stream, record_count);
  }

  void EndRecord() {}

  template <typename Stored, typename T>
  void VisitNumber(const T& value, std::string_view /*field_name*/) {
    WriteValue(stream_, static_cast<Stored>(value));
  }
  void VisitCameraModel(CameraModel model) { VisitNumber<int32_t>(model, ""); }
  void VisitSensorType(SensorType type) { VisitNumber<int32_t>(type, ""); }
  void VisitName(const std::string& name) { stream_ << name << '\0'; }

  template <typename Count, typename Item, typename Visitor>
  void VisitList(std::vector<Item>& items, ListFormat /*format*/, Visitor visit_item) {
    VisitNumber<Count>(items.size(), "");
    for (Item& item : items) visit_item(item);
  }

 private:
  std::ostream& stream_;
};

class TextOutputArchive {
 public:
  TextOutputArchive(std::ostream& stream, size_t /*record_count*/) : stream_(stream) {}

  void EndRecord() {
    stream_ << '\n';
    separator_ = "";
  }

  template <typename Stored, typename T>
  void VisitNumber(const T& value, std::string_view /*field_name*/) {
    WriteField(FormatDecimal(value));
  }
  void VisitCameraModel(CameraModel model) { WriteField(GetCameraModelName(model)); }
  void VisitSensorType(SensorType type) { WriteField(type == SensorType::kImu ? "IMU" : "CAMERA"); }
  void VisitName(const std::string& name) { WriteField(name); }

  template <typename Count, typename Item, typename Visitor>
  void VisitList(std::vector<Item>& items, ListFormat format, Visitor visit_item) {
    if (format == ListFormat::kCountPrefixed) VisitNumber<Count>(items.size(), "");
    if (format == ListFormat::kNextLine) EndRecord();
    for (Item& item : items) visit_item(item);
  }

 private:
  void WriteField(std::string_view text) { stream_ << std::exchange(separator_, " ") << text; }

  std::ostream& stream_;
  const char* separator_ = "";
};

}  // namespace relievo
