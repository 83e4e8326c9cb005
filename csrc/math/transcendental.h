// The real transcendental functions, in float and double. docs/accuracy.md says how they are built.
#pragma once

#include "math/bessel.h"
#include "math/cube_root.h"
#include "math/error_function.h"
#include "math/exponential.h"
#include "math/gamma.h"
#include "math/inverse_trigonometric.h"
#include "math/logarithm.h"
#include "math/polygamma.h"
#include "math/power.h"
#include "math/trigonometric.h"
