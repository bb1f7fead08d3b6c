#include "python/bindings/module.h"

#include "relievo/core/cancellation.h"
#include "relievo/io/library_settings.h"
#include "relievo/sfm/solver_logging.h"

namespace relievo {
namespace {

void SetPythonError(const char* class_name, std::string_view message) {
  // A file name in the message need not be UTF-8.
  const nb::object text =
      nb::bytes(message.data(), message.size()).attr("decode")("utf-8", "replace");
  PyErr_SetObject(nb::module_::import_("relievo.errors").attr(class_name).ptr(), text.ptr());
}

void TranslateException(const std::exception_ptr& exception, void* /*payload*/) {
  try {
    std::rethrow_exception(exception);
  } catch (const std::bad_alloc&) {
    PyErr_NoMemory();
  } catch (const Cancelled& error) {
    SetPythonError("CancelledError", error.what());
  } catch (const std::exception& error) {
    SetPythonError("ProcessingError", error.what());
  }
}

}  // namespace
}  // namespace relievo

NB_MODULE(_core, module) {
  using namespace relievo;
  // A wheel has private copies of the libraries, so these do not affect other packages.
  ConfigureIoLibraries();
  SilenceSolverLogging();
  RaiseMmapThreshold(GetMemoryBudget(std::nullopt));
  nb::set_leak_warnings(false);
  nb::register_exception_translator(TranslateException);
  module.attr("VERSION") = RELIEVO_VERSION;
  DefineOptionBindings(module);
  DefineJobBindings(module);
  DefineImageBindings(module);
  DefineModelBindings(module);
  DefineSparseBindings(module);
  DefineSurfaceBindings(module);
  DefineDenseBindings(module);
  DefinePairBindings(module);
  DefineNetworkBindings(module);
  DefineSceneBindings(module);
}
