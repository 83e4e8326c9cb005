// Every scalar function that a formula can use: branch-free, and the same on host and device.
#pragma once

#include "math/arithmetic.h"
#include "math/cast.h"
#include "math/paths.h"
#include "math/tuple.h"
