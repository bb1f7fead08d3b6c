#pragma once

#include "python/bindings/call.h"

// Each function defines a part of `relievo._core`, which only the package's own modules call.
namespace relievo {

void DefineOptionBindings(nb::module_& module);
void DefineJobBindings(nb::module_& module);
void DefineImageBindings(nb::module_& module);
void DefineModelBindings(nb::module_& module);
void DefineSparseBindings(nb::module_& module);
void DefineSurfaceBindings(nb::module_& module);
void DefineDenseBindings(nb::module_& module);
void DefinePairBindings(nb::module_& module);
void DefineNetworkBindings(nb::module_& module);
void DefineSceneBindings(nb::module_& module);

}  // namespace relievo
