#pragma once

#include <algorithm>
#include <chrono>
#include <filesystem>
#include <format>
#include <fstream>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <numeric>
#include <optional>
#include <print>
#include <random>
#include <ranges>
#include <set>
#include <span>
#include <sstream>
#include <string>
#include <vector>

// libstdc++ 16 declares these only for C++20, so in C++23 every caller of std::format compiles 110
// KB of formatting code. core/src/format.cc instantiates the first, and nothing calls the second.
#if _GLIBCXX_RELEASE == 16
extern template std::__format::_Sink_iter<char> std::__format::__do_vformat_to<char, 1>(
    std::__format::_Sink_iter<char>, std::string_view, std::format_context&);
extern template std::__format::_Sink_iter<wchar_t> std::__format::__do_vformat_to<wchar_t, 1>(
    std::__format::_Sink_iter<wchar_t>, std::wstring_view, std::wformat_context&);
#endif
