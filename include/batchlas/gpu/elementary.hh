// The elementary functions, from whichever library the kernel's compiler has.
#pragma once

#include "batchlas/gpu/compiler.hh"

#ifdef BATCHLAS_SYCL
#define BATCHLAS_MATH(name, suffix) sycl::name
#elif defined(__HIP__)
#define BATCHLAS_MATH(name, suffix) ::name##suffix
#else
#define BATCHLAS_MATH(name, suffix) __builtin_##name##suffix
#endif

namespace batchlas::gpu {

BATCHLAS_DEVICE float exp(float x) { return BATCHLAS_MATH(exp, f)(x); }
BATCHLAS_DEVICE double exp(double x) { return BATCHLAS_MATH(exp, )(x); }
BATCHLAS_DEVICE float log(float x) { return BATCHLAS_MATH(log, f)(x); }
BATCHLAS_DEVICE double log(double x) { return BATCHLAS_MATH(log, )(x); }
BATCHLAS_DEVICE float ldexp(float x, int exponent) { return BATCHLAS_MATH(ldexp, f)(x, exponent); }
BATCHLAS_DEVICE double ldexp(double x, int exponent) { return BATCHLAS_MATH(ldexp, )(x, exponent); }
BATCHLAS_DEVICE double floor(double x) { return BATCHLAS_MATH(floor, )(x); }
BATCHLAS_DEVICE double pow(double x, double power) { return BATCHLAS_MATH(pow, )(x, power); }

}  // namespace batchlas::gpu

#undef BATCHLAS_MATH
