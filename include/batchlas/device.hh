// What users call inside their own kernels: BLAS and small solvers for a group of threads. It needs the compiler of the
// library's GPU back end; on the emulator that is the host's, with -fno-strict-aliasing.
#pragma once

#include "batchlas/device/blas.hh"
#include "batchlas/device/eigensolver.hh"
#include "batchlas/device/solvers.hh"
#include "batchlas/gpu/elementary.hh"
