// Every scalar function that a formula can use: branch-free, and the same on host and device.
#pragma once

#include "math/arithmetic.h"
#include "math/bitwise.h"
#include "math/cast.h"
#include "math/comparisons.h"
#include "math/encoding.h"
#include "math/floor_division.h"
#include "math/integer_power.h"
#include "math/parts.h"
#include "math/paths.h"
#include "math/random.h"
#include "math/transcendental.h"
#include "math/tuple.h"
