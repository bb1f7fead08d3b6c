#pragma once

#include <Eigen/Dense>

#include "precompiled_std.h"
