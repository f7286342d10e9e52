// What QR shares with its pivoted form. Their flags begin with the `QrForm`, and perhaps the rows of R.
#pragma once

#include "batchlas/linalg_factors.hh"
#include "linalg/function.hh"

namespace batchlas::linalg {

/// With `Reflectors`, R's place is taken by the factors of `geqrf`.
enum class QrForm : char { Thin = 'T', All = 'A', R = 'R', Reflectors = 'H' };

constexpr QrForm form_for(QrMode mode) {
  return mode == QrMode::R ? QrForm::R : (mode == QrMode::Complete ? QrForm::All : QrForm::Thin);
}

/// Adds the outputs R, tau and, if the form has it, Q.
void plan_qr(Plan& plan);

/// These have the active sizes that follow from those of A. The first is R itself, if that is large enough.
AnyMatrix room_for_reflectors(const Work& work);
AnyMatrix q_among_outputs(const Work& work);

/// From the upper triangle of the factors, unless the form keeps those.
void write_r(const Work& work, const AnyMatrix& factors);

}  // namespace batchlas::linalg
