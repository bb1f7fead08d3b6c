#include "relievo/core/format.h"

// The one instantiation of the formatting code, which cmake/precompiled_std.h declares as extern.
#if _GLIBCXX_RELEASE == 16
template std::__format::_Sink_iter<char> std::__format::__do_vformat_to<char, 1>(
    std::__format::_Sink_iter<char>, std::string_view, std::format_context&);
#endif

namespace relievo {

std::string FormatArguments(std::string_view format, std::format_args arguments) {
  return std::vformat(format, arguments);
}

}  // namespace relievo
